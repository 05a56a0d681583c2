"""The `undo` and `redo` commands, which put back either side of a journalled change."""

from dataclasses import dataclass

from breathwise.device.commands.guide import Guiding
from breathwise.device.commands.journal import Journal
from breathwise.device.commands.person import CurrentPerson
from breathwise.device.measurer import Measurer
from breathwise.device.model_store import ModelStore
from breathwise.device.part import DevicePart, obeys
from breathwise.device.publishing.history import HistoryKeeper
from breathwise.device.recorder import Recorder
from breathwise.errors import InputError
from breathwise.messages.commands import Redo, Undo
from breathwise.messages.names import is_same_person
from breathwise.messages.results import Done
from breathwise.storage.changes import Change
from breathwise.wording import whose


@dataclass
class Undoing(DevicePart):
    journal: Journal
    measurer: Measurer
    recorder: Recorder
    current_person: CurrentPerson
    guiding: Guiding
    store: ModelStore
    history: HistoryKeeper

    @obeys(Undo, Redo)
    async def undo_or_redo(self, command: Undo | Redo) -> Done:
        """Each step can be repeated, so after a failure the same command finishes the job."""
        self.guiding.require_none()
        await self.journal.reload()
        is_undone = isinstance(command, Undo)
        change = self._chosen_by(command).model_copy(update={"is_undone": is_undone})
        self._require_not_overtaken(change)
        sentences = [f"{'Undid' if is_undone else 'Redid'} {change.text}."]
        if change.models:
            await self.store.put_back(change.models.task, change.person, change.models.side(is_undone))
        sentences += await self._put_back_labels(change)
        await self._put_back_claim(change)
        if change.baseline:
            await self.measurer.put_back_baseline(change.person, change.baseline.side(is_undone))
        sentences += await self._put_back_person(change)
        await self.journal.save(change)
        return Done(summary=" ".join(sentences), change=change.note())

    def _chosen_by(self, command: Undo | Redo) -> Change:
        is_undo, person = isinstance(command, Undo), command.person or self.measurer.person
        if command.change is None:
            if change := self.journal.to_undo(person) if is_undo else self.journal.to_redo(person):
                return change
            raise InputError(f"there is nothing of {whose(person)} to {command.name}")
        if not (change := self.journal.find(command.change)):
            raise InputError("that change is no longer in the journal, so nothing was changed")
        if change.is_undone == is_undo:
            raise InputError(f"{change.text} is {'undone' if is_undo else 'in force'} already")
        return change

    def _require_not_overtaken(self, change: Change) -> None:
        """Putting back an old baseline or model must not wipe out a newer one."""
        for later in self.journal.later_than(change):
            if change.baseline and later.baseline:
                raise InputError(f"nothing was changed: first undo {later.text}, which came later")
        if swap := change.models:
            installed = self.store.snapshot(swap.task, change.person)
            if installed not in (swap.before, swap.after):
                raise InputError(f"nothing was changed: the model for {swap.task} has been replaced since")

    async def _put_back_labels(self, change: Change) -> list[str]:
        if not change.has_strokes:
            return []
        before, labeller = self.recorder.running, self.recorder.labeller
        if not await self.recorder.with_labels(labeller.set_undone, change.made_unix_s, change.is_undone):
            if change.baseline:
                return ["The signal under its labels is no longer stored."]
            await self.journal.drop(change)
            raise InputError(f"nothing was changed: the signal under {change.text} is no longer stored")
        resumed = self.recorder.running.items() - before.items()
        return [f"The label {label} ({task}) is being recorded again." for task, label in sorted(resumed)]

    async def _put_back_claim(self, change: Change) -> None:
        if claim := change.claim:
            old, new = (change.person, None) if change.is_undone else (None, change.person)
            await self.recorder.with_labels(self.recorder.labeller.give_sessions, claim.session_names, new)
            for from_unix_s, to_unix_s in claim.history_spans_unix_s:
                await self.history.reassign(from_unix_s, to_unix_s, old, new)

    async def _put_back_person(self, change: Change) -> list[str]:
        if not (swap := change.chosen_person):
            return []
        wanted, current = swap.side(change.is_undone), self.measurer.person
        if not is_same_person(current, swap.side(not change.is_undone)):
            return [f"{current or 'Nobody'} has been chosen since, and that stays."]
        return await self.current_person.choose(wanted)
