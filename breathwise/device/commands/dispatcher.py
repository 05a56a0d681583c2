"""Carries out commands on the loop's thread, one at a time, each only once and only while it is awaited."""

import logging
import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from breathwise.device.commands.inbox import Inbox, Request
from breathwise.device.disk import Disk
from breathwise.device.part import DevicePart, Handler, HealthFields, Publish, obeys
from breathwise.device.system.host import Clock
from breathwise.errors import InputError
from breathwise.messages.commands import AskClock, Command, Pause, SignedCommand
from breathwise.messages.part import Part
from breathwise.messages.reports import Ack
from breathwise.messages.results import DeviceClock
from breathwise.storage.folder import DataFolder
from breathwise.storage.state import DeviceState

log = logging.getLogger(__name__)

N_REMEMBERED_IDS = 1000
FINISH_TIMEOUT_S = 10.0
# What the network held back during a stall has all come in by then.
BACKLOG_S = 1.0
# The same command again so soon is a double press, whatever its id.
DOUBLE_PRESS_S = 3.0
N_KEPT_ANSWERS = 50
TOO_LATE = "the command was not carried out, since it waited longer than its sender; send it again"

Task = Coroutine[None, None, None]
Schedule = Callable[[Task], None]


class _Answered(NamedTuple):
    command: Command
    result: Part | None
    clock_s: float
    t_s: float


@dataclass
class Dispatcher(DevicePart):
    """A task answers a command, or is the daemon's own. One that awaits the disk holds up the next."""

    inbox: Inbox
    publish: Publish
    settle: Callable[[bool], None]
    state: DeviceState
    folder: DataFolder
    clock: Clock
    sample_time_s: Callable[[], float]
    disk: Disk

    def __post_init__(self) -> None:
        self._handlers: dict[type[Command], Handler] = {}
        self._answered: deque[_Answered] = deque(maxlen=N_KEPT_ANSWERS)
        self._saved: DeviceState | None = None
        self._tasks: deque[Task] = deque()
        self._last_tick_s = self.clock.now_s()
        self._stall_s = (-math.inf, -math.inf)

    def serve(self, parts: Iterable[DevicePart]) -> None:
        self._handlers = {kind: handler for part in parts for kind, handler in part.handlers().items()}

    def health(self) -> HealthFields:
        return {"counters": {"commands_dropped": self.inbox.n_dropped}}

    def forget(self, person_id: str | None) -> None:
        self._answered.clear()

    def schedule(self, task: Task) -> None:
        self._tasks.append(self._see_through(task))

    @obeys(AskClock)
    async def tell_clock(self, _: AskClock) -> DeviceClock:
        return DeviceClock(clock_s=self.clock.now_s())

    def tick(self) -> None:
        now_s = self.clock.now_s()
        if now_s - self._last_tick_s > Command.patience_s:
            self._stall_s = self._last_tick_s, now_s + BACKLOG_S
        self._last_tick_s = now_s
        while self._run_tasks() and (request := self.inbox.take()):
            self._tasks.append(self._answer(request))

    def close(self) -> None:
        deadline_s = time.monotonic() + FINISH_TIMEOUT_S
        while not self._run_tasks() and time.monotonic() < deadline_s:
            time.sleep(0.01)

    def _run_tasks(self) -> bool:
        """Run the tasks as far as they go, and tell whether all are done."""
        while self._tasks:
            try:
                self._tasks[0].send(None)
                return False
            except StopIteration:
                del self._tasks[0]
        return True

    async def _see_through(self, task: Task) -> None:
        try:
            await task
        except (InputError, sqlite3.Error, OSError) as failure:
            log.error("the data folder cannot be used: %s", failure)
        await self._save_state(is_after_command=False)

    async def _answer(self, request: Request) -> None:
        error = result = None
        try:
            result = await self._obey(request.parse(), request.arrived_s)
        except InputError as refusal:
            # The reason goes to the sender alone, since it may name a person or a label.
            log.warning("refused the command %.20r; the reason is on the ack topic", request.name)
            error = str(refusal)
        except (sqlite3.Error, OSError) as failure:
            log.error("the command %r failed on the disk: %s", request.name, failure)
            error = f"the device could not write to its disk: {getattr(failure, 'strerror', failure)}"
        done = result and result.model_dump(mode="json")
        self.publish("ack", Ack(id=request.command_id(), ok=error is None, error=error, result=done))

    async def _obey(self, command: Command, arrived_s: float) -> Part | None:
        if command.is_question:
            # An open dashboard asks every few seconds, which is not worth a write to the SD card.
            return await self._handlers[type(command)](command)
        if repeated := self._repeated_by(command):
            return repeated.result
        if command.id in self.state.handled_ids:
            raise InputError("a command with this id was handled already")
        await self._require_awaited(command, arrived_s)
        self.state.handled_ids = [*self.state.handled_ids, command.id][-N_REMEMBERED_IDS:]
        before = self.state.paused, self.state.person
        try:
            result = await self._handlers[type(command)](command)
        finally:
            is_saved = await self._save_state(is_after_command=True)
        if not is_saved and before != (self.state.paused, self.state.person):
            raise InputError("done, but it holds only until a restart, since the disk refuses writes")
        # A signed command is spent, and may hold a whole model.
        if not isinstance(command, SignedCommand):
            self._answered.append(_Answered(command, result, self.clock.now_s(), self.sample_time_s()))
        return result

    def _repeated_by(self, command: Command) -> _Answered | None:
        """The earlier command of which this one is a second delivery or a double press."""
        for earlier in self._answered:
            # A replayed recording runs faster than the clock, so both must say that it was just now.
            ago_s = max(self.clock.now_s() - earlier.clock_s, self.sample_time_s() - earlier.t_s)
            is_just_before = earlier is self._answered[-1] and ago_s <= DOUBLE_PRESS_S
            is_same_press = earlier.command.id == command.id or (is_just_before and not command.is_stepwise)
            if is_same_press and command.asks_the_same_as(earlier.command):
                return earlier
        return None

    async def _require_awaited(self, command: Command, arrived_s: float) -> None:
        # Behind a slow disk it would act late. A pause acts at once, whatever the disk does.
        if not isinstance(command, Pause):
            await self.disk.submit(int)
        stalled_s, woke_s = self._stall_s
        sent_s = stalled_s if stalled_s <= arrived_s <= woke_s else arrived_s
        deadline_s = sent_s + command.patience_s if command.deadline_s is None else command.deadline_s
        if self.clock.now_s() > deadline_s:
            raise InputError(TOO_LATE)

    async def _save_state(self, is_after_command: bool) -> bool:
        self.settle(is_after_command)
        if self.state != self._saved:
            snapshot = self.state.model_copy(deep=True)
            try:
                await self.disk.submit(snapshot.save, self.folder)
            except OSError as error:
                log.error("the state cannot be written: %s", error.strerror)
                return False
            self._saved = snapshot
        return True
