"""The client of devices, against brokers that refuse, limit or withhold."""

import json
import threading
import time

import pytest
from click.testing import CliRunner

from breathwise import InputError
from breathwise.cli import main
from breathwise.messages import remote as remote_module
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.commands import Pause
from breathwise.messages.remote import CommandError, Heard, Remote
from tests.support.broker import (
    SECURITY_PLUGIN,
    Broker,
    GuardedBroker,
    needs_mosquitto,
    refusing_subscription,
)
from tests.support.proxy import RetainingNothingForWildcards
from tests.support.rig import Rig
from tests.support.subscriber import Subscriber

pytestmark = needs_mosquitto


@pytest.fixture(scope="module")
def health(tmp_path_factory):
    return json.dumps(Rig(tmp_path_factory.mktemp("rig")).health)


class StandIn(Subscriber):
    """Is online as `desk`, and says that it has done each command but those that it `ignores`."""

    def __init__(self, broker, health, ignores=()):
        self.commands, self._ignores = [], ignores
        super().__init__(broker, topics="breathwise/desk/cmd/+")
        self.publish("breathwise/desk/health", health, retain=True)
        self.publish("breathwise/desk/availability", "online", retain=True)

    def _keep(self, client, _data, message):
        name, fields = message.topic.rpartition("/")[2], json.loads(message.payload)
        self.commands.append((name, fields))
        result = {"clock_s": 1000.0} if name == "clock" else {"summary": f"Did {name}."}
        if name not in self._ignores:
            ack = {"schema": 1, "id": fields["id"], "ok": True, "error": None, "result": result}
            client.publish("breathwise/desk/ack", json.dumps(ack))


def run(broker, *arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--broker", broker.url])


def test_a_command_keeps_its_id_gets_a_deadline_and_silence_is_uncertain(broker, health, start, monkeypatch):
    monkeypatch.setattr(remote_module, "ACK_ALLOWANCE_S", 0.2)
    device = start(StandIn(broker, health, ignores=["pause"]))
    remote = start(Remote(BrokerSettings(broker=broker.url)))
    with pytest.raises(CommandError, match="may have done this") as silence:
        remote.submit("desk", Pause.new(id="mine"), time.monotonic() + 1.5).result()
    name, fields = device.commands[-1]
    assert (name, fields["id"], silence.value.is_uncertain) == ("pause", "mine", True)
    assert 1000 < fields["deadline_s"] <= 1001.3
    with pytest.raises(CommandError, match="nothing was done") as silence:
        remote.send("sofa", Pause.new(), time.monotonic() + 0.4)
    assert not silence.value.is_uncertain


@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
def test_a_model_that_is_too_large_for_the_broker_is_refused_at_once(tmp_path, health, start, limit):
    broker = start(Broker(tmp_path, f"allow_anonymous true\n{limit} {len(health) + 100}\n"))
    device = start(StandIn(broker, health))
    run(broker, "deploy", "--new-key", tmp_path / "key")
    result = run(broker, "deploy", "starter", "--key", tmp_path / "key", "--device", "desk")
    assert result.exit_code == 1 and "FAILED: the broker" in result.stdout and "limit" in result.stdout
    assert [name for name, _ in device.commands] == ["clock"]


def test_a_named_device_is_found_where_a_wildcard_gets_nothing_retained(broker, health, start):
    start(StandIn(broker, health))
    result = run(start(RetainingNothingForWildcards(broker)), "label", "calm", "--device", "desk")
    assert result.output == "Did label.\n"


def test_there_the_only_device_is_found_by_its_next_state(broker, health, start, monkeypatch):
    monkeypatch.setattr(remote_module, "STATE_WAIT_S", 1)
    device, proxy = start(StandIn(broker, health)), start(RetainingNothingForWildcards(broker))
    remote = start(Remote(BrokerSettings(broker=proxy.url)))
    assert remote.roll_call() == {}
    threading.Timer(0.2, device.publish, ["breathwise/desk/state", "{}"]).start()
    assert remote.choose_device(None) == "desk"
    assert Heard("desk", "availability", b"online", retain=True) in remote.events(time.monotonic())


def test_a_device_of_another_release_is_not_called_offline(broker, start):
    start(StandIn(broker, '{"schema": 1}'))
    assert "'desk' is online, but its health cannot be read" in run(broker, "label", "calm").stderr


def test_a_command_that_the_broker_refuses_is_named(tmp_path, start):
    broker = GuardedBroker(tmp_path)
    broker.deny("breathwise/desk/cmd/#")
    remote = start(Remote(BrokerSettings(broker=start(broker).url)))
    with pytest.raises(InputError, match=r"refuses messages on breathwise/desk/cmd/clock \(Not authorized\)"):
        remote.send("desk", Pause.new())


@pytest.mark.skipif(not SECURITY_PLUGIN, reason="only this plugin makes Mosquitto refuse a subscription")
@pytest.mark.parametrize(
    ("leaf", "attempt"),
    [("health", Remote.roll_call), ("ack", lambda remote: remote.send("desk", Pause.new()))],
)
def test_a_subscription_that_the_broker_refuses_is_named(tmp_path, start, leaf, attempt):
    broker = start(refusing_subscription(tmp_path, f"breathwise/+/{leaf}"))
    with pytest.raises(InputError, match=f"refuses the subscription to breathwise/./{leaf};"):
        attempt(start(Remote(BrokerSettings(broker=broker.url))))
