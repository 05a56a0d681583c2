import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breathwise import InputError
from breathwise.device.commands.inbox import MAX_WAITING, Inbox
from breathwise.device.system.host import Clock
from breathwise.messages.commands import COMMANDS, MAX_COMMAND_BYTES
from breathwise.messages.connection import Message

FIELDS = sorted({field for kind in COMMANDS.values() for field in kind.model_fields})
VALUES = st.none() | st.booleans() | st.floats() | st.text(max_size=3) | st.lists(st.integers(), max_size=1)
PAYLOADS = st.binary() | (VALUES | st.dictionaries(st.sampled_from(FIELDS), VALUES)).map(json.dumps).map(
    str.encode
)


def received(name, payload, retain=False):
    inbox = Inbox(Clock())
    inbox.offer(Message(f"breathwise/desk/cmd/{name}", payload, retain=retain))
    return inbox.take()


@given(st.sampled_from([*COMMANDS, "unknown"]), PAYLOADS)
def test_any_payload_is_a_command_or_a_refusal(name, payload):
    request = received(name, payload)
    command_id = request.command_id()
    try:
        assert request.parse().id == command_id
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("payload", "retain", "complaint"),
    [
        (b'{"id": "7"}', True, "retained"),
        (b'{"id": "7", "x": "' + b"x" * MAX_COMMAND_BYTES + b'"}', False, "larger"),
        (b'{"id": "7", "paused": "no"}', False, "paused"),
        (b'{"id": "7", "pasued": false}', False, "pasued: unknown key"),
    ],
    ids=["retained", "oversized", "wrong type", "misspelt"],
)
def test_a_refusal_says_why_and_to_whom(payload, retain, complaint):
    request = received("pause", payload, retain)
    assert request.command_id() == "7"
    with pytest.raises(InputError, match=complaint):
        request.parse()


def test_a_flood_is_held_in_bounded_memory():
    inbox = Inbox(Clock())
    for _ in range(2 * MAX_WAITING):
        inbox.offer(Message("breathwise/desk/cmd/deploy", bytes(2 * MAX_COMMAND_BYTES)))
    sizes = [len(request.payload) for request in iter(lambda: inbox.take(), None)]
    assert sizes == [2 * MAX_COMMAND_BYTES] + [MAX_COMMAND_BYTES] * (MAX_WAITING - 1)
