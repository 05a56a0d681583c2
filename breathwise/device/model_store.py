"""The models that a device runs, one for each task and person: where they are kept, and the way back."""

import logging
from contextlib import suppress
from typing import Any, NamedTuple

from breathwise.device.config import DaemonConfig
from breathwise.device.disk import Disk
from breathwise.device.part import HealthFields
from breathwise.errors import InputError
from breathwise.files import write_atomically
from breathwise.messages.names import is_same_person
from breathwise.messages.reports import LoadedModel
from breathwise.models import Model, load_model
from breathwise.models.model import STARTER
from breathwise.readings.model_set import load_placed_models, require_fit
from breathwise.storage.database import person_id
from breathwise.storage.folder import DataFolder
from breathwise.storage.state import Deployed, DeviceState

log = logging.getLogger(__name__)

N_KEPT_PER_SLOT = 10
MAX_TASKS = 16
MAX_SLOTS = 64
# Release 0.1.0 knew its starter by this id. A newer starter is no change of the configuration.
FIRST_STARTER_ID = "40cc4f08"


class Slot(NamedTuple):
    """`owner_id` is a `person_id`, or None for the general model."""

    task: str
    owner_id: str | None

    @classmethod
    def of(cls, task: str, person: str | None) -> "Slot":
        return cls(task, None if person is None else person_id(person))

    @classmethod
    def of_model(cls, model: Model) -> "Slot":
        return cls.of(model.manifest.task, model.manifest.person)


class ModelStore:
    def __init__(self, config: DaemonConfig, folder: DataFolder, state: DeviceState, disk: Disk) -> None:
        self._configured, self.settings = load_placed_models(config.models, config.features, Slot.of_model)
        self.running = dict(self._configured)
        self._failures: dict[Slot, str] = {}
        self._starter_ids = {
            FIRST_STARTER_ID,
            *([load_model(STARTER).id] if STARTER in config.models else []),
        }
        self._folder = folder
        self._state = state
        self._disk = disk
        state.features = self.settings.model_dump()
        for slot in {*self._configured, *_records(state)}:
            self._restore(slot)
        self.copy_configured()

    def models_for(self, person: str | None) -> dict[str, Model]:
        """The models that answer for a person, by task: their own, else the general one."""
        return {
            slot.task: model
            for owner_id in (None, person and person_id(person))
            for slot, model in self.running.items()
            if slot.owner_id == owner_id
        }

    def people(self) -> list[str]:
        """The models' owners and the current person, each once."""
        names = (*(model.manifest.person for model in self.running.values()), self._state.person)
        return sorted({person_id(name): name for name in names if name}.values())

    def health(self) -> HealthFields:
        person = self._state.person
        models = {task: self._describe(model) for task, model in self.models_for(person).items()}
        for task, described in models.items():
            # A general model was scored on other people, which says nothing of this one.
            if not is_same_person(described.person, person):
                models[task] = described.model_copy(update=dict.fromkeys(("verdict", "score", "guess_score")))
        own_models = {name: self._describe_own(name) for name in self.people()}
        return {
            "models": models,
            "general_models": self._describe_own(None),
            "people_models": {name: own for name, own in own_models.items() if own},
            "problems": {"models": " ".join(self._failures.values())} if self._failures else {},
        }

    async def install(self, content: bytes, *, is_retrained: bool = False) -> Model:
        model = await self._disk.submit(Model.from_bytes, content, "the model")
        require_fit(model, "the model", self.settings, "this device")
        slot, slots = Slot.of_model(model), {*self.running, Slot.of_model(model)}
        if len({each.task for each in slots}) > MAX_TASKS or len(slots) > MAX_SLOTS:
            raise InputError(
                f"a device runs at most {MAX_TASKS} tasks and {MAX_SLOTS} models; roll one back first"
            )
        await self._disk.submit(write_atomically, self._folder.model(model.id), content)
        record = self._record(slot)
        record.model_ids = _with_newest(record.model_ids, model.id)
        record.retrained_ids = [*record.retrained_ids, model.id] if is_retrained else record.retrained_ids
        await self._switch(slot, model, record)
        return model

    async def take_back(self, task: str, person: str | None, *, only_retrained: bool = False) -> None:
        slot = Slot.of(task, person)
        record = self._record(slot)
        if not record.model_ids:
            raise InputError(
                f"no model was deployed for the task {task!r}{f' and {person}' if person else ''}"
            )
        if only_retrained and record.model_ids[-1] not in record.retrained_ids:
            raise InputError("that model was deployed with a key, so rolling it back takes the key too")
        record.model_ids = record.model_ids[:-1]
        await self._switch_to_stored(slot, record)

    def snapshot(self, task: str, person: str | None) -> dict[str, Any]:
        """Which models are installed for a person and task, as plain JSON that `put_back` takes."""
        return self._record(Slot.of(task, person)).model_dump(include={"model_ids", "retrained_ids"})

    async def put_back(self, task: str, person: str | None, snapshot: Any) -> None:
        slot = Slot.of(task, person)
        await self._switch_to_stored(slot, self._record(slot).model_copy(update=snapshot, deep=True))

    def forget(self, forgotten_id: str | None) -> None:
        """Stop running the models of a person who is being deleted."""
        if forgotten_id is not None:
            self._state.own_deployed.pop(forgotten_id, None)
            for by_slot in (self.running, self._configured, self._failures):
                for slot in [slot for slot in by_slot if slot.owner_id == forgotten_id]:
                    del by_slot[slot]

    def copy_configured(self) -> None:
        """Put a copy of each configured model where retraining finds it. A full disk is tried again later."""
        for model in list(self._configured.values()):
            if model.id not in self._starter_ids and not self._folder.model(model.id).exists():
                with suppress(OSError):
                    write_atomically(self._folder.model(model.id), model.content)

    def _describe_own(self, person: str | None) -> dict[str, LoadedModel]:
        """A person's own models, by task. None owns the general ones."""
        owner_id = person and person_id(person)
        return {
            slot.task: self._describe(each)
            for slot, each in self.running.items()
            if slot.owner_id == owner_id
        }

    def _describe(self, model: Model) -> LoadedModel:
        manifest, record = model.manifest, self._record(Slot.of_model(model))
        methods = manifest.scores.methods if manifest.scores else {}
        own, guess = methods.get("voting") or methods.get("rules"), methods.get("majority")
        return LoadedModel(
            id=model.id,
            classes=list(manifest.classes),
            trained_on=manifest.trained_on,
            deployed=bool(record.model_ids),
            person=manifest.person,
            retrained=model.id in record.retrained_ids,
            verdict=manifest.scores.verdict if manifest.scores else None,
            score=own.balanced_accuracy if own else None,
            guess_score=guess.balanced_accuracy if guess else None,
        )

    async def _switch_to_stored(self, slot: Slot, record: Deployed) -> None:
        model = self._configured.get(slot)
        if record.model_ids:
            model = await self._disk.submit(self._load, record.model_ids[-1])
        await self._switch(slot, model, record)

    async def _switch(self, slot: Slot, model: Model | None, record: Deployed) -> None:
        """Store the choice first: a model that runs is one that a restart will find."""
        record.retrained_ids = [each for each in record.retrained_ids if each in record.model_ids]
        ids_before = _named_ids(self._state)
        for model_id in [*self._record(slot).model_ids[-1:], *record.model_ids[-1:]]:
            record.kept_ids = _with_newest(record.kept_ids, model_id)
        draft = self._state.model_copy(deep=True)
        _put(draft, slot, record)
        await self._disk.submit(draft.save, self._folder)
        _put(self._state, slot, record)
        self._failures.pop(slot, None)
        if model is None:
            self.running.pop(slot, None)
        else:
            self.running[slot] = model
        log.info("the task %r now runs %s", slot.task, f"model {model.id}" if model else "no model")
        for model_id in ids_before - _named_ids(draft):
            self._disk.in_background(self._folder.model(model_id).unlink, True)

    def _restore(self, slot: Slot) -> None:
        record, configured = self._record(slot), self._configured.get(slot)
        configured_id = self._name(configured.id if configured else None)
        if record.model_ids and self._name(record.configured_id) != configured_id:
            log.info("the configured model for %r has changed, so it replaces the deployed one", slot.task)
            record.kept_ids = _with_newest(record.kept_ids, *record.model_ids)
            record.model_ids = []
        record.configured_id = configured_id
        _put(self._state, slot, record)
        try:
            if record.model_ids:
                self.running[slot] = self._load(record.model_ids[-1])
        except InputError as error:
            self.running.pop(slot, None)
            failure = f"A model for {slot.task} is out of use until it is replaced or rolled back: {error}"
            self._failures[slot] = failure
            log.error("%s", failure)

    def _name(self, model_id: str | None) -> str | None:
        return STARTER if model_id in self._starter_ids else model_id

    def _record(self, slot: Slot) -> Deployed:
        """A copy of what the state holds of a slot, which may be changed freely."""
        record = self._state.slots(slot.owner_id).get(slot.task)
        return record.model_copy() if record else Deployed(model_ids=[], configured_id=None)

    def _load(self, model_id: str) -> Model:
        if not self._folder.model(model_id).exists():
            raise InputError(f"the model {model_id} is no longer stored")
        model = load_model(self._folder.model(model_id))
        require_fit(model, f"the deployed model {model_id}", self.settings, "this device")
        return model


def _records(state: DeviceState) -> dict[Slot, Deployed]:
    owner_ids = (None, *state.own_deployed)
    return {Slot(task, owner): record for owner in owner_ids for task, record in state.slots(owner).items()}


def _named_ids(state: DeviceState) -> set[str]:
    records = _records(state).values()
    return {
        name for each in records for name in (*each.model_ids, *each.kept_ids, each.configured_id) if name
    }


def _with_newest(model_ids: list[str], *newest_ids: str) -> list[str]:
    return [*(each for each in model_ids if each not in newest_ids), *newest_ids][-N_KEPT_PER_SLOT:]


def _put(state: DeviceState, slot: Slot, record: Deployed | None) -> None:
    slots = state.deployed if slot.owner_id is None else state.own_deployed.setdefault(slot.owner_id, {})
    if record and (record.current_id or record.kept_ids):
        slots[slot.task] = record
    else:
        slots.pop(slot.task, None)
    state.own_deployed = {owner_id: own for owner_id, own in state.own_deployed.items() if own}
