"""Commands that change the running models, and who may give them."""

from base64 import b64decode

from breathwise.device.commands.journal import Journal
from breathwise.device.config import DaemonConfig
from breathwise.device.model_store import ModelStore
from breathwise.device.part import DevicePart, HealthFields, obeys
from breathwise.errors import InputError
from breathwise.messages.commands import Deploy, Revert, RollBack, SignedCommand
from breathwise.messages.results import ModelInForce
from breathwise.messages.signing import is_signed_by, parse_public_text
from breathwise.storage.changes import Change, ModelSwap
from breathwise.wording import whose


class Deployment(DevicePart):
    def __init__(self, config: DaemonConfig, store: ModelStore, journal: Journal, run: str) -> None:
        self._device = config.device_id
        self._keys = [parse_public_text(key) for key in config.trusted_keys]
        self._store = store
        self._journal = journal
        self._run = run
        self._spent_ids: set[str] = set()

    def health(self) -> HealthFields:
        return {"accepts_deployments": bool(self._keys)}

    @obeys(Deploy)
    async def deploy(self, command: Deploy) -> ModelInForce:
        self._authorise(command)
        try:
            content = b64decode(command.model, validate=True)
        except ValueError as error:
            raise InputError("the model is not in Base64") from error
        manifest = (await self._store.install(content)).manifest
        return self._in_force(manifest.task, manifest.person)

    @obeys(RollBack)
    async def roll_back(self, command: RollBack) -> ModelInForce:
        self._authorise(command)
        await self._store.take_back(command.task, command.person)
        return self._in_force(command.task, command.person)

    @obeys(Revert)
    async def revert(self, command: Revert) -> ModelInForce:
        """It needs no key, since it only takes back what needed none."""
        task, person = command.task, command.person
        before = self._store.snapshot(task, person)
        await self._store.take_back(task, person, only_retrained=True)
        change = self._change_since(before, task, person, "the return to {whose} earlier {task} model")
        return await self._journal.record(change, self._in_force(task, person))

    async def note_retrained(self, task: str, person: str | None, before: object, _: object) -> None:
        change = self._change_since(
            before, task, person, "the installation of {whose} retrained {task} model"
        )
        # Nobody asked for it just now, so a plain `undo` means something else.
        change.needs_id = True
        await self._journal.save(change)

    def _change_since(self, before: object, task: str, person: str | None, deed: str) -> Change:
        change = self._journal.draft(person)
        change.models = ModelSwap(task=task, before=before, after=self._store.snapshot(task, person))
        change.deeds.append(deed.format(whose=whose(person) if person else "everyone's", task=task))
        return change

    def _in_force(self, task: str, person: str | None) -> ModelInForce:
        model = self._store.models_for(person).get(task)
        which = "No model"
        if model:
            which = f"The {'personal' if model.manifest.person else 'general'} model {model.id}"
        summary = f"{which} now answers {task}{f' for {person}' if person else ''}."
        return ModelInForce(summary=summary, task=task, person=person, model=model and model.id)

    def _authorise(self, command: SignedCommand) -> None:
        if not self._keys:
            raise InputError("deployment is off on this device; give it a key to trust with trusted_keys")
        if not is_signed_by(command, self._device, self._keys):
            raise InputError("the command is not signed with a key in trusted_keys, or was altered")
        # Kept apart from other ids, so that no flood of unsigned commands can push them out.
        if command.run != self._run or command.id in self._spent_ids:
            raise InputError(
                "this signature is spent or was made for an earlier run; send the command afresh"
            )
        self._spent_ids.add(command.id)
