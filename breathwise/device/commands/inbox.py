"""Commands on their way from the broker to the loop, and the checks that they pass first."""

import logging
from queue import Empty, Queue
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from breathwise.device.system.host import Clock
from breathwise.errors import InputError, describe_invalid
from breathwise.messages.commands import COMMANDS, MAX_COMMAND_BYTES, Command, CommandId, Deploy
from breathwise.messages.connection import Message
from breathwise.models import MAX_MODEL_BYTES

log = logging.getLogger(__name__)

MAX_WAITING = 256
MAX_DEPLOY_BYTES = MAX_MODEL_BYTES * 4 // 3 + MAX_COMMAND_BYTES
MAX_ERROR_LENGTH = 400
_COMMAND_ID: TypeAdapter[str] = TypeAdapter(CommandId)


class Request(NamedTuple):
    """`refusal` is set where the payload was not even kept whole."""

    name: str
    payload: bytes
    arrived_s: float
    refusal: str | None = None

    def command_id(self) -> str | None:
        """The id to answer to, even where the rest cannot be read."""
        try:
            return _COMMAND_ID.validate_python(
                from_json(self.payload[:MAX_COMMAND_BYTES], allow_partial=True)["id"]
            )
        except (ValueError, TypeError, KeyError):
            return None

    def parse(self) -> Command:
        if self.refusal:
            raise InputError(self.refusal)
        if self.name not in COMMANDS:
            raise InputError(f"unknown command; this device knows {', '.join(COMMANDS)}")
        try:
            return COMMANDS[self.name].model_validate_json(self.payload, strict=True)
        except ValidationError as error:
            raise InputError(describe_invalid(error)[:MAX_ERROR_LENGTH]) from error


class Inbox:
    """Bounded in count and in bytes: only one large payload waits at a time."""

    def __init__(self, clock: Clock) -> None:
        self.n_dropped = 0
        self._clock = clock
        self._requests: Queue[Request] = Queue(MAX_WAITING)
        self._holds_large = False

    def offer(self, message: Message) -> None:
        name = message.topic.rpartition("/")[2]
        refusal = self._refusal(name, message)
        payload = message.payload[:MAX_COMMAND_BYTES] if refusal else message.payload
        request = Request(name, payload, self._clock.now_s(), refusal)
        if self._requests.full():
            self.n_dropped += 1
            log.warning("commands come faster than they can be carried out; some get no answer")
            return
        if len(request.payload) > MAX_COMMAND_BYTES:
            self._holds_large = True
        self._requests.put(request)

    def take(self) -> Request | None:
        try:
            request = self._requests.get_nowait()
        except Empty:
            return None
        if len(request.payload) > MAX_COMMAND_BYTES:
            self._holds_large = False
        return request

    def _refusal(self, name: str, message: Message) -> str | None:
        limit_bytes = MAX_DEPLOY_BYTES if name == Deploy.name else MAX_COMMAND_BYTES
        if message.retain:
            return "a retained command is ignored; publish it without the retain flag"
        if len(message.payload) > limit_bytes:
            return f"the command is larger than {limit_bytes} bytes"
        if len(message.payload) > MAX_COMMAND_BYTES and self._holds_large:
            return "another model is waiting to be checked; try again shortly"
        return None
