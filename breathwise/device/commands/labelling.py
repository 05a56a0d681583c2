"""The commands that give and mend labels, and the end of a label that its person has left behind."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from breathwise.device.commands.dispatcher import Schedule
from breathwise.device.commands.guide import Guiding
from breathwise.device.commands.journal import Journal
from breathwise.device.commands.person import CurrentPerson
from breathwise.device.disk import Disk
from breathwise.device.measurer import Measurer
from breathwise.device.model_store import ModelStore
from breathwise.device.part import DevicePart, HealthFields, obeys
from breathwise.device.publishing.history import HistoryKeeper
from breathwise.device.publishing.notices import Notices
from breathwise.device.recorder import Recorder
from breathwise.errors import InputError
from breathwise.messages import commands
from breathwise.messages.names import is_same_name, known_spelling
from breathwise.messages.reports import Reading
from breathwise.messages.results import Labelled, LabelList
from breathwise.status import Status
from breathwise.storage.changes import Change, Claim
from breathwise.storage.labels.catalogue import respelt
from breathwise.storage.labels.labeller import PersonsSpan
from breathwise.storage.labels.painting import Paint, signal_text

log = logging.getLogger(__name__)

# Longer than a held breath, or than the radar loses someone who shifts in their seat.
ABSENCE_S = 120.0
MAX_CORRECTED_S = 1800.0
# The person may have had to walk to the button.
MAX_EPISODE_AGE_S = 600.0


@dataclass
class _Episode:
    label: str
    person: str | None
    start_s: float
    end_s: float
    is_over: bool = False


@dataclass
class Labelling(DevicePart):
    configured_labels: Mapping[str, Sequence[str]]
    measurer: Measurer
    recorder: Recorder
    current_person: CurrentPerson
    guiding: Guiding
    journal: Journal
    store: ModelStore
    history: HistoryKeeper
    notices: Notices
    schedule: Schedule
    disk: Disk

    def __post_init__(self) -> None:
        self._episodes: dict[str, _Episode] = {}
        self._seen_s = 0.0
        # Since when a label could be running with nobody there; None once all are ended for good.
        self._awaited_from_s: float | None = None

    def take(self, reading: Reading) -> None:
        for task, prediction in reading.predictions.items():
            self._follow_episode(task, prediction.steady, reading)
        if reading.status in (Status.BREATHING, Status.MOVING):
            self._seen_s = reading.t_s
        since_s = self._awaited_from_s
        if since_s is not None and reading.t_s - max(since_s, self._seen_s) >= ABSENCE_S:
            self._awaited_from_s = None
            self.schedule(self._end_forgotten_labels(self._seen_s))

    def health(self) -> HealthFields:
        return {"label_choices": self._choices()}

    @obeys(commands.SetLabel)
    async def label(self, command: commands.SetLabel) -> Labelled:
        task, label = self._known_spelling(command.task, command.label)
        person, labeller = command.person or self.measurer.person, self.recorder.labeller
        if command.last_s is not None:
            end_s = self.measurer.t_s - command.ago_s
            return await self._label_past(PersonsSpan(person, end_s - command.last_s, end_s), task, label)
        self.recorder.require_on()
        self.current_person.require_free()
        change, now, chosen = self.journal.draft(self.measurer.person), self.measurer.now, []
        if label is None:
            result = await self.recorder.with_labels(labeller.stop, now, task, change.made_unix_s)
            deed = f"the end of the label {result.label} ({task})"
        else:
            if chosen := await self.current_person.choose(person, change):
                now = self.measurer.restarted
            self._awaited_from_s = now.t_s
            paint = Paint(task, label, change.made_unix_s)
            result = await self.recorder.with_labels(labeller.start, now, paint)
            deed = f"the start of the label {label} ({task})"
        return await self._record(change, deed, result, chosen)

    @obeys(commands.Relabel)
    async def relabel(self, command: commands.Relabel) -> Labelled:
        task, label = self._known_spelling(command.task, command.label)
        spelt, change = command.model_copy(update={"task": task, "label": label}), self.journal.draft(None)
        result = await self.recorder.with_labels(self.recorder.catalogue.relabel, spelt, change.made_unix_s)
        return await self._record(change, _span_deed(result), result)

    @obeys(commands.ListLabels)
    async def list_labels(self, question: commands.ListLabels) -> LabelList:
        # Only a label that runs is worth the write that a flush costs.
        if self.recorder.running:
            self.recorder.flush()
        listed = await self.disk.submit(self.recorder.catalogue.labels, question)
        return respelt(listed, self._choices())

    @obeys(commands.MarkWrong)
    async def mark_wrong(self, command: commands.MarkWrong) -> Labelled:
        task, label = self._known_spelling(command.task, command.label)
        episode, person = self._episodes.get(task), self.measurer.person
        if not episode or episode.person != person or self.measurer.t_s - episode.end_s > MAX_EPISODE_AGE_S:
            raise InputError(f"no state of {task} has been shown in the last ten minutes")
        label = label or self._other_class(task, episode.label)
        if is_same_name(label, episode.label):
            raise InputError(f"the state was {label} already; say what was true instead")
        end_s = episode.end_s if episode.is_over else self.measurer.t_s
        # The state rests on the window before it.
        start_s = max(episode.start_s - self.measurer.settings.feature_window_s, end_s - MAX_CORRECTED_S)
        return await self._label_past(PersonsSpan(person, start_s, end_s), task, label, is_correction=True)

    async def _label_past(
        self, span: PersonsSpan, task: str, label: str | None, *, is_correction: bool = False
    ) -> Labelled:
        self.recorder.require_on()
        self.guiding.require_none()
        change, labeller, sentences = self.journal.draft(span.person), self.recorder.labeller, []
        if span.person and not await self.recorder.with_labels(labeller.signal_of, span):
            sentences = await self._claim(span, change)
        paint = Paint(task, label, change.made_unix_s, is_correction)
        result = await self.recorder.with_labels(labeller.label_past, span, paint)
        if change.claim and self.measurer.person is None:
            sentences += await self.current_person.choose(result.person, change)
        return await self._record(change, _span_deed(result), result, sentences)

    async def _claim(self, span: PersonsSpan, change: Change) -> list[str]:
        """Make a span that was logged with no person chosen its person's, in the history too."""
        if not await self.recorder.with_labels(self.recorder.labeller.signal_of, span._replace(person=None)):
            return []
        person = (await self.recorder.meet(span.person)).person
        moved = await self.recorder.with_labels(self.recorder.labeller.claim, span._replace(person=person))
        from_unix_s, to_unix_s = moved[0].coverage[0].start_unix_s, moved[-1].coverage[-1].end_unix_s
        change.claim = Claim(
            session_names=[target.path.name for target in moved],
            history_spans_unix_s=await self.history.reassign(from_unix_s, to_unix_s, None, person),
        )
        change.deeds.append(f"the naming of that span as {person}'s")
        return [f"That span had no name, and is now {person}'s."]

    async def _record(
        self, change: Change, deed: str, result: Labelled, sentences: Sequence[str] = ()
    ) -> Labelled:
        change.deeds.insert(0, deed)
        change.person, change.has_strokes = result.person, True
        change.from_time, change.to_time = result.from_time, result.to_time
        told = result.model_copy(update={"summary": " ".join([result.summary, *sentences])})
        return await self.journal.record(change, told)

    def _choices(self) -> dict[str, list[str]]:
        """By task: the configured labels, the models' classes, and whatever is being recorded."""
        models = self.store.models_for(self.measurer.person)
        choices: dict[str, list[str]] = {}
        for task, labels in (
            *(self.configured_labels or {commands.USUAL_TASK: commands.DEFAULT_LABELS}).items(),
            *((task, model.manifest.classes) for task, model in models.items()),
            *((task, [label]) for task, label in self.recorder.running.items()),
        ):
            known = choices.setdefault(known_spelling(task, choices), [])
            known += [label for label in labels if known_spelling(label, known) not in known]
        return choices

    def _known_spelling(self, task: str, label: str | None) -> tuple[str, str | None]:
        choices = self._choices()
        task = known_spelling(task, choices)
        return task, label and known_spelling(label, choices.get(task, ()))

    async def _end_forgotten_labels(self, seen_s: float) -> None:
        for ended in await self.recorder.with_labels(
            self.recorder.labeller.end_all, self.measurer.now, seen_s
        ):
            log.info("a label was ended, since nobody has been seen for two minutes")
            self.notices.add(f"Nobody was seen for two minutes. {ended.summary}", ended.person)

    def _follow_episode(self, task: str, steady: str | None, reading: Reading) -> None:
        episode = self._episodes.get(task)
        if episode and not episode.is_over and (episode.label, episode.person) == (steady, reading.person):
            episode.end_s = reading.t_s
        elif steady is not None:
            self._episodes[task] = _Episode(steady, reading.person, reading.t_s, reading.t_s)
        elif episode:
            episode.is_over = True

    def _other_class(self, task: str, shown: str) -> str:
        model = self.store.models_for(self.measurer.person).get(task)
        others = [each for each in model.manifest.classes if each != shown] if model else []
        if len(others) != 1:
            raise InputError(f"say what was true instead of {shown}{': ' * bool(others)}{', '.join(others)}")
        return others[0]


def _span_deed(result: Labelled) -> str:
    signal = signal_text(result.person, result.labelled_s, result.measured_s)
    if result.label is None:
        return f"the removal of {result.task} labels from {signal}"
    return f"the label {result.label} ({result.task}) on {signal}"
