"""Retrains each person and task of a device's data folder that has new labels, and offers the winners."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from breathwise.errors import InputError
from breathwise.features import FeatureSettings
from breathwise.messages.commands import USUAL_TASK
from breathwise.messages.names import is_same_person, person_key
from breathwise.messages.part import utc_text
from breathwise.messages.retraining import TRAINING_ADVICE
from breathwise.models import load_model
from breathwise.sensor.recording import DEFAULT_TASK, read_recordings
from breathwise.sensor.samples import Recording
from breathwise.storage import retraining as stored
from breathwise.storage.database import person_id
from breathwise.storage.folder import DataFolder
from breathwise.storage.people import People
from breathwise.storage.state import DeviceState
from breathwise.trainer.data.examples import Progress
from breathwise.trainer.data.gathering import Skipped, labelled_for
from breathwise.trainer.data.request import DataRequest
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.retraining.attempt import retrain
from breathwise.trainer.retraining.result import Result


@dataclass(frozen=True)
class LabelledSessions:
    """One person's labelled sessions of one task. Those of nobody in particular train the general model."""

    person: str | None
    task: str
    recordings: list[Recording]

    @property
    def labels_digest(self) -> str:
        labels = sorted(
            (each.id, span.start_s, span.end_s, span.label) for each in self.recordings for span in each.spans
        )
        return sha256(repr(labels).encode()).hexdigest()

    def is_for(self, person: str | None, task: str) -> bool:
        return is_same_person(self.person, person) and self.task == task


class FolderRetraining:
    """`wanted` may name a person or task. What cannot be done goes in `failures`, and the rest goes on."""

    def __init__(self, folder: DataFolder, wanted: DataRequest, recipe: Recipe, progress: Progress) -> None:
        self.failures: list[str] = []
        self._folder = folder
        self._wanted = wanted
        self._recipe = recipe
        self._progress = progress

    def run(self, *, always_answer: bool = False) -> Iterator[Result]:
        """With `always_answer`, whoever has no new labels gets a note that says so."""
        folder, wanted = self._folder, self._wanted
        with stored.sole_retrainer(folder):
            jobs = _labelled_sessions(folder, self._progress)
            for note in stored.retraining_notes(folder):
                if not any(job.is_for(note.person, note.task) for job in jobs):
                    stored.drop_decision(folder, note.person, note.task)
            for job in jobs:
                if not job.is_for(wanted.person or job.person, wanted.task or job.task):
                    continue
                try:
                    yield from self._do_if_due(job, always_answer)
                except (InputError, OSError, MemoryError) as error:
                    self.failures.append(reason := str(error) or "There was too little memory.")
                    self._note(Result.not_trained(job.person, job.task, reason))
            person = DeviceState.load(folder).person
            if always_answer and not any(is_same_person(job.person, person) for job in jobs):
                reason = "No labels are stored to train on."
                self._note(Result.not_trained(person, USUAL_TASK, reason, TRAINING_ADVICE))

    def _do_if_due(self, job: LabelledSessions, always_answer: bool) -> Iterator[Result]:
        folder, state = self._folder, DeviceState.load(self._folder)
        path = state.model_path(folder, job.task, job.person)
        current = load_model(path) if path else None
        last = stored.last_decision(folder, job.person, job.task)
        if last is not None and last.still_holds(job.labels_digest, current.id if current else None):
            if always_answer:
                note = last.note.with_nothing_new(utc_text(time.time()))
                stored.store_decision(folder, last.model_copy(update={"note": note}))
            return
        settings = FeatureSettings.model_validate(state.features or {})
        request = DataRequest([], job.task, self._wanted.features, person=job.person, settings=settings)
        request = request.as_for(current) if current else request
        others = [name for name in People(folder).names() if not _has_own_model(state, name, job.task)]
        result, winner = retrain(
            request, current, self._recipe, self._progress, job.recordings, also_serves=others
        )
        # The sessions may have been deleted meanwhile, and then nothing of them may be left.
        if any(Path(each.source).exists() for each in job.recordings):
            stored.drop_decision(folder, job.person, job.task)
            if winner is not None:
                stored.offer_model(folder, job.person, job.task, winner.content, replaces=result.current)
            # The decision comes last, so that a job which is killed before it is done again.
            self._note(result, "" if result.outcome == "not trained" else job.labels_digest)
            yield result

    def _note(self, result: Result, labels_digest: str = "") -> None:
        """A decision without the digest of its labels never holds, so its job is tried again."""
        note = result.as_note(utc_text(time.time()))
        decision = stored.RetrainingDecision(
            note=note, labels_digest=labels_digest, compared_with=result.current
        )
        stored.store_decision(self._folder, decision)


def _has_own_model(state: DeviceState, person: str, task: str) -> bool:
    slot = state.slots(person_id(person)).get(task)
    return slot is not None and slot.current_id is not None


def _labelled_sessions(folder: DataFolder, progress: Progress) -> list[LabelledSessions]:
    skipped = Skipped()
    by_person_and_task: dict[tuple[str, str], list[Recording]] = defaultdict(list)
    for path in folder.session_paths():
        with skipped.if_unreadable():
            (recording,) = read_recordings(path)
            # An imported recording may have a bare `label` column.
            for task in {USUAL_TASK if task == DEFAULT_TASK else task for task in recording.tasks}:
                by_person_and_task[person_key(recording.person or ""), task] += labelled_for(
                    task, [recording]
                )
    for note in skipped.notes:
        progress(note)
    return [
        LabelledSessions(recordings[-1].person, task, recordings)
        for (_, task), recordings in sorted(by_person_and_task.items(), key=lambda item: item[0])
        if recordings
    ]
