"""Commands about whoever is in front of the radar: who it is, their baseline, pauses and protocols."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from breathwise.device.commands.exercise import exercise_protocol
from breathwise.device.commands.guide import Guiding
from breathwise.device.commands.journal import Journal
from breathwise.device.commands.set_up_check import check_protocol
from breathwise.device.measurer import Measurer
from breathwise.device.part import DevicePart, HealthFields, obeys
from breathwise.device.publishing.notices import Notices
from breathwise.device.recorder import Recorder
from breathwise.errors import InputError
from breathwise.features import Baseline
from breathwise.messages import commands
from breathwise.messages.names import is_same_name, is_same_person
from breathwise.messages.part import utc_text
from breathwise.messages.protocol import built_in_protocol, participant_number
from breathwise.messages.results import Done
from breathwise.storage.changes import Change, Swap
from breathwise.storage.labels.labeller import PersonsSpan
from breathwise.storage.state import DeviceState
from breathwise.wording import duration_text, whose

REST, STRESS = commands.DEFAULT_LABELS


@dataclass
class CurrentPerson(DevicePart):
    measurer: Measurer
    recorder: Recorder
    guiding: Guiding
    journal: Journal
    state: DeviceState
    notices: Notices
    has_twin: Callable[[], bool]
    after_change: Sequence[Callable[[], None]]

    def health(self) -> HealthFields:
        return {"person": self.measurer.person, "paused": self.measurer.is_paused}

    @obeys(commands.SetPerson)
    async def set_person(self, command: commands.SetPerson) -> Done:
        change = self.journal.draft(command.person)
        change.needs_id = True
        sentences = await self.choose(command.person, change)
        return await self.journal.record(change, Done.of(*sentences or [self._who_is_chosen()]))

    async def choose(self, person: str | None, change: Change | None = None) -> list[str]:
        """Change the person, as a part of `change`. Gives a sentence for each thing that this has done."""
        before = self.measurer.person
        if is_same_person(person, before):
            return []
        met = await self.recorder.meet(person)
        if met.mishap:
            self.notices.add(met.mishap, met.person)
        ended = await self._restart(met.person, met.baseline, self.state.paused, "the person changed")
        if change:
            change.person, change.chosen_person = met.person, Swap(before=before, after=met.person)
            change.deeds.append(f"the choice of {met.person or 'nobody'} as the person")
        return [self._who_is_chosen(), *ended]

    @obeys(commands.Pause, commands.Resume)
    async def pause(self, command: commands.Pause | commands.Resume) -> Done:
        paused, measurer, ended = isinstance(command, commands.Pause) and command.paused, self.measurer, []
        if paused != measurer.is_paused:
            baseline = measurer.pipeline.baseline
            ended = await self._restart(measurer.person, baseline, paused, "the device was paused")
        if paused and self.has_twin():
            raise InputError(
                "this daemon is paused, but another with the same device id may go on publishing"
            )
        return Done.of("Paused: nothing is measured or logged." if paused else "Measuring.", *ended)

    @obeys(commands.MarkBaseline)
    async def mark_baseline(self, command: commands.MarkBaseline) -> Done:
        now, holds = self.measurer.now, self.recorder.labeller.holds
        if not all(is_same_name(label, REST) for label in self.guiding.current_labels.values()):
            raise InputError("this block of the guided recording is no rest, so it cannot be the baseline")
        span = PersonsSpan(now.person, now.t_s - command.last_s, now.t_s)
        if await self.recorder.with_labels(holds, span, commands.USUAL_TASK, STRESS):
            raise InputError(
                f"some of the last {duration_text(command.last_s)} is labelled {STRESS}; "
                "rest for that long, then mark the baseline"
            )
        change = self.journal.draft(now.person)
        change.baseline, used_s = await self.measurer.mark_baseline(span.start_s, span.end_s)
        change.deeds.append(f"the marking of {whose(now.person)} baseline")
        change.from_time, change.to_time = utc_text(now.unix_s - command.last_s), utc_text(now.unix_s)
        done = Done.of(
            f"Marked {duration_text(used_s)} of {whose(now.person)} breathing as the baseline.",
            "It replaces the one before." if change.baseline.before else "",
            "" if now.person else "With no person chosen, it lasts until the next restart.",
        )
        return await self.journal.record(change, done)

    @obeys(commands.Guide)
    async def start_or_stop_protocol(self, command: commands.Guide) -> Done:
        protocol = command.protocol
        if protocol is None:
            if not (progress := await self.guiding.stop()):
                raise InputError("no protocol is running")
            return Done(summary=f"Stopped. {progress.summary}", change=progress.change)
        if isinstance(protocol, str):
            protocol = built_in_protocol(protocol)
        person, order = command.person or self.measurer.person, ""
        if protocol.is_counterbalanced:
            number = participant_number(person) if command.participant is None else command.participant
            protocol, order = protocol.for_participant(number), f", in the order of participant {number}"
        self.require_free()
        if protocol.stores_anything:
            self.recorder.require_on()
        change = self.journal.draft(self.measurer.person)
        sentences = await self.choose(person, change)
        sentences += await self.guiding.start(protocol, "recording", change)
        started = f"Started {protocol.name} for {self.measurer.person or 'an unnamed person'}{order}."
        if any(block.baseline for block in protocol.blocks) and self.measurer.pipeline.baseline:
            sentences.append("If it is finished, its rest replaces the baseline.")
        return await self.journal.record(change, Done.of(started, *sentences))

    @obeys(commands.Breathe)
    async def start_exercise(self, command: commands.Breathe) -> Done:
        self.require_free()
        protocol = exercise_protocol(command, self.measurer.settings)
        await self.guiding.start(protocol, "exercise", self.journal.draft(self.measurer.person))
        return Done.of(f"Started {duration_text(command.for_s)} at {command.rate_bpm:g} breaths a minute.")

    @obeys(commands.CheckSetUp)
    async def start_check(self, _: commands.CheckSetUp) -> Done:
        self.require_free()
        protocol = check_protocol(self.measurer.settings)
        await self.guiding.start(protocol, "check", self.journal.draft(self.measurer.person))
        return Done.of("Started the check of the set-up.")

    def require_free(self) -> None:
        self.guiding.require_none()
        if self.measurer.is_paused:
            raise InputError("the device is paused; resume it on the dashboard or through cmd/resume")

    def _who_is_chosen(self) -> str:
        person = self.measurer.person
        return f"The person is now {person}." if person else "No person is chosen now."

    async def _restart(
        self, person: str | None, baseline: Baseline | None, paused: bool, why: str
    ) -> list[str]:
        stopped = await self.guiding.stop(why)
        ended = [f"That stopped {stopped.protocol}. {stopped.summary}"] if stopped else []
        if stopped and is_same_person(person, self.measurer.person):
            baseline = self.measurer.pipeline.baseline
        ending = self.recorder.with_labels(
            self.recorder.labeller.end_all, self.measurer.now, self.measurer.t_s
        )
        self.measurer.restart(person, baseline, paused=paused)
        self.state.person, self.state.paused = person, paused
        for call in self.after_change:
            call()
        # They end with their session in any case.
        with suppress(InputError, OSError):
            ended += [each.summary for each in await ending]
        return ended
