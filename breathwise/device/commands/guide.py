"""Runs a guided protocol in sample time: waits for breathing, then prompts, paces and labels each block."""

import logging
import math
import sqlite3
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from breathwise.device.commands.dispatcher import Schedule
from breathwise.device.commands.exercise import COMPARED_S
from breathwise.device.commands.guided_run import MAX_WAIT_S, GuidedRun, Kind
from breathwise.device.commands.journal import Journal
from breathwise.device.commands.set_up_check import RadarFacts
from breathwise.device.measurer import Measurer
from breathwise.device.part import DevicePart, HealthFields, Publish, obeys
from breathwise.device.publishing.notices import Notices
from breathwise.device.recorder import Recorder
from breathwise.errors import InputError
from breathwise.messages.commands import Answer
from breathwise.messages.names import is_same_name
from breathwise.messages.part import utc_text
from breathwise.messages.protocol import BUILT_IN, Protocol
from breathwise.messages.reports import GuideProgress, Reading
from breathwise.messages.results import Done
from breathwise.status import Status
from breathwise.storage.changes import Change
from breathwise.storage.labels.labeller import PersonsSpan
from breathwise.storage.session_log import NOT_LOGGING
from breathwise.storage.state import DeviceState
from breathwise.wording import duration_text

log = logging.getLogger(__name__)

REPORT_PERIOD_S = 1.0
RESTARTED = "the device was restarted"


@dataclass
class Guiding(DevicePart):
    """`state.running_guide` holds what the next start would have to say, were the daemon to end now."""

    measurer: Measurer
    recorder: Recorder
    journal: Journal
    state: DeviceState
    notices: Notices
    schedule: Schedule
    publish: Publish
    has_connected: Callable[[], bool]

    def __post_init__(self) -> None:
        self._run: GuidedRun | None = None
        self._is_moving_on = False
        self._recent: deque[Reading] = deque(maxlen=math.ceil(COMPARED_S / self.measurer.settings.step_s))
        self._report_due_s = -math.inf
        self._cut_off, self.state.running_guide = self.state.running_guide, None
        if cut_off := self._cut_off:
            log.warning("the restart has ended a guided protocol")
            self.notices.add(f"The restart ended {cut_off.protocol}. {cut_off.summary}")

    @property
    def current_labels(self) -> Mapping[str, str]:
        return self._run.block.labels if self._run and self._run.phase == "running" else {}

    def require_none(self) -> None:
        if self._run:
            raise InputError(
                f"{self._run.protocol.name} is running; "
                "stop it on the dashboard or with `breathwise guide --stop`"
            )

    async def start(self, protocol: Protocol, kind: Kind, change: Change) -> list[str]:
        """Gives a sentence for each label that this has ended. What the run stores is added to `change`."""
        now, ended = self.measurer.now, []
        if protocol.stores_anything:
            ended = await self.recorder.with_labels(self.recorder.labeller.end_all, now, now.t_s)
        theirs = [reading for reading in self._recent if reading.t_s >= self.measurer.restarted.t_s]
        self._run = GuidedRun(protocol, kind, change, self.measurer.settings, theirs)
        self._report_due_s = -math.inf
        self._prepare_for_restart(self._run)
        return [each.summary for each in ended]

    async def stop(self, error: str | None = None) -> GuideProgress | None:
        """What was recorded so far keeps its labels. Gives the outcome, or None if no protocol ran."""
        if not (run := self._run):
            return None
        if run.phase == "running" and not run.is_asking:
            await self._label_block(run, run.block.labels, min(run.block_end_s, self.measurer.t_s))
        return await self._end(run, "stopped", error or run.error)

    @obeys(Answer)
    async def answer(self, command: Answer) -> Done:
        if not ((run := self._run) and run.is_asking and (rating := run.block.rating)):
            raise InputError("no question is being asked")
        labels = [
            label for each, label in rating.label_by_answer.items() if is_same_name(each, command.answer)
        ]
        if not labels:
            raise InputError(f"the answer must be one of {', '.join(rating.label_by_answer)}")
        if not await self._label_block(run, {rating.task: labels[0]}, run.block_end_s):
            await self._end(run, "stopped", run.error)
            raise InputError(run.error)
        await self._next_block(run, self.measurer.t_s)
        return Done.of(f"The block is rated {labels[0]} ({rating.task}).")

    def take(self, reading: Reading) -> None:
        self._recent.append(reading)
        if run := self._run:
            run.readings.append(reading)
            # Counted in readings, since sample time stands still until a radar has sent something.
            run.waited_s += self.measurer.settings.step_s
            self._report_due_s = -math.inf

    def tick(self) -> None:
        if self._cut_off and self.has_connected():
            self.publish("guide", self._cut_off)
            self._cut_off = None
        if run := self._run:
            if (run.is_due(self.measurer.t_s) or self._cannot_store(run)) and not self._is_moving_on:
                self._is_moving_on = True
                self.schedule(self._move_on(run))
            elif self.measurer.clock.now_s() >= self._report_due_s:
                self._report(run)

    def health(self) -> HealthFields:
        return {"protocols": list(BUILT_IN), "is_set_up_checked": self.state.is_set_up_checked}

    def close(self) -> None:
        self.schedule(self._stop_for_restart())

    async def _stop_for_restart(self) -> None:
        if run := self._run:
            await self.stop("the device was stopped")
            self._prepare_for_restart(run)

    def _cannot_store(self, run: GuidedRun) -> bool:
        return run.protocol.stores_anything and self.recorder.log_state != "on"

    async def _move_on(self, run: GuidedRun) -> None:
        try:
            if run is self._run:
                await self._do_what_is_due(run)
        finally:
            self._is_moving_on = False

    async def _do_what_is_due(self, run: GuidedRun) -> None:
        if self._cannot_store(run):
            await self.stop(NOT_LOGGING)
        elif not run.is_due(self.measurer.t_s):
            return
        elif run.phase == "checking":
            await self._begin_or_give_up(run)
        elif run.is_asking:
            run.error = "a question went unanswered, so its block has no rating"
            await self._next_block(run, self.measurer.t_s)
        else:
            await self._complete_block(run)

    async def _begin_or_give_up(self, run: GuidedRun) -> None:
        # An exercise does its good even if the radar cannot see it.
        can_go_unseen = run.kind == "exercise" and run.status != Status.SENSOR_LOST
        if run.status == Status.BREATHING or can_go_unseen:
            self._begin_block(run, 0, self.measurer.t_s)
        else:
            await self.stop(f"the radar saw no breathing in {duration_text(MAX_WAIT_S[run.kind])}")

    async def _complete_block(self, run: GuidedRun) -> None:
        if not await self._label_block(run, run.block.labels, run.block_end_s):
            await self._end(run, "stopped", run.error)
            return
        if run.block.baseline:
            await self._mark_baseline(run)
        if run.block.rating:
            run.is_asking = True
            self._prepare_for_restart(run)
            self._report(run)
        else:
            await self._next_block(run, run.block_end_s)

    async def _next_block(self, run: GuidedRun, start_s: float) -> None:
        if run.index + 1 < len(run.protocol.blocks):
            self._begin_block(run, run.index + 1, start_s)
        else:
            await self._end(run, "finished", run.error)

    def _begin_block(self, run: GuidedRun, index: int, start_s: float) -> None:
        run.begin_block(index, start_s)
        self.measurer.pipeline.paced = run.pacer is not None
        self._prepare_for_restart(run)
        self._report(run)

    async def _label_block(self, run: GuidedRun, labels: Mapping[str, str], end_s: float) -> bool:
        """Gives False if the disk has refused."""
        if not labels:
            return True
        change, now, label_block = run.change, self.measurer.now, self.recorder.labeller.label_block
        try:
            stored_s = await self.recorder.with_labels(
                label_block, PersonsSpan(now.person, run.since_s, end_s), labels, change.made_unix_s
            )
        except (InputError, sqlite3.Error, OSError) as error:
            run.error = f"the labels could not be stored: {error}"
            return False
        if stored_s:
            run.keep(labels, stored_s, end_s)
            if not change.has_strokes:
                change.deeds.insert(0, f"the labels of the guided recording {run.protocol.name}")
            change.has_strokes = True
            change.from_time = change.from_time or utc_text(now.unix_s - (now.t_s - run.since_s))
            change.to_time = utc_text(now.unix_s - (now.t_s - end_s))
            await self._journal(run)
        return True

    async def _mark_baseline(self, run: GuidedRun) -> None:
        try:
            swap, _ = await self.measurer.mark_baseline(run.since_s, run.block_end_s)
        except InputError:
            run.error = "the baseline block held too little breathing, so the baseline was left as it was"
        except OSError:
            run.error = "the baseline could not be stored, so it was left as it was"
        else:
            if run.change.baseline:
                swap.before = run.change.baseline.before
            else:
                run.change.deeds.append(self._baseline_deed(run))
            run.change.baseline = swap
            await self._journal(run)

    async def _put_back_baseline(self, run: GuidedRun) -> None:
        """Someone who gives up a recording has not asked for a new baseline."""
        if swap := run.change.baseline:
            try:
                await self.measurer.put_back_baseline(run.change.person, swap.before)
            except OSError as error:
                log.error("the earlier baseline cannot be put back: %s", error.strerror)
                return
            run.change.baseline = None
            run.change.deeds.remove(self._baseline_deed(run))
            await self._journal(run)

    def _baseline_deed(self, run: GuidedRun) -> str:
        return f"the baseline that {run.protocol.name} marked"

    async def _journal(self, run: GuidedRun) -> None:
        try:
            if run.change.deeds:
                await self.journal.save(run.change)
            else:
                await self.journal.drop(run.change)
                run.change.id = 0
        except OSError:
            run.error = "the disk refuses writes, so this cannot be undone"

    async def _end(
        self, run: GuidedRun, phase: Literal["finished", "stopped"], error: str | None
    ) -> GuideProgress:
        run.phase, run.error, self._run, self.state.running_guide = phase, error, None, None
        self.measurer.pipeline.paced = False
        if phase == "stopped":
            await self._put_back_baseline(run)
        outcome = run.outcome(self.measurer.t_s, self._radar_facts())
        if outcome.set_up and outcome.set_up.passed:
            self.state.is_set_up_checked = True
        self.publish("guide", outcome)
        return outcome

    def _prepare_for_restart(self, run: GuidedRun) -> None:
        cut_off = replace(run, phase="stopped", error=RESTARTED)
        # Without the change, which names its person.
        outcome = cut_off.outcome(self.measurer.t_s, self._radar_facts())
        self.state.running_guide = outcome.model_copy(update={"change": None})

    def _radar_facts(self) -> RadarFacts:
        radar = self.measurer.radar
        return RadarFacts(radar.details(), radar.problems(), radar.counters())

    def _report(self, run: GuidedRun) -> None:
        self.publish("guide", run.progress(self.measurer.t_s))
        self._report_due_s = self.measurer.clock.now_s() + REPORT_PERIOD_S
