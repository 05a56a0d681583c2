"""Follows what other programs do in the data folder: retraining offers models, and people get deleted."""

import logging
import math
import shlex
import subprocess
import sys
from importlib.util import find_spec
from typing import Literal, NamedTuple

from breathwise.device.commands.dispatcher import Schedule
from breathwise.device.disk import Disk, Job
from breathwise.device.model_store import ModelStore
from breathwise.device.publishing.notices import Notices
from breathwise.device.system.host import Clock
from breathwise.errors import InputError, install_advice
from breathwise.messages.commands import Retrain
from breathwise.messages.results import Done
from breathwise.messages.retraining import RetrainingNote
from breathwise.storage.folder import DataFolder
from breathwise.storage.people import People
from breathwise.storage.retraining import Offer, is_retraining, offered_models, retraining_notes, withdraw

log = logging.getLogger(__name__)

SURVEY_PERIOD_S = 10.0
TRAINER_MODULES = ("numba", "sklearn", "skl2onnx")


class Survey(NamedTuple):
    people: list[str]
    notes: list[RetrainingNote]
    offers: list[Offer]
    is_retraining: bool


class Neighbours:
    """The trainer runs as a process of its own, so that it can neither hold up a reading nor leak memory."""

    def __init__(
        self,
        folder: DataFolder,
        store: ModelStore,
        notices: Notices,
        schedule: Schedule,
        clock: Clock,
        disk: Disk,
    ) -> None:
        self.survey = Survey(People(folder).names(), retraining_notes(folder), [], False)
        self._folder = folder
        self._store = store
        self._notices = notices
        self._schedule = schedule
        self._clock = clock
        self._disk = disk
        self._has_trainer = all(map(find_spec, TRAINER_MODULES))
        self._child: subprocess.Popen[bytes] | None = None
        self._look: Job[Survey] | None = None
        self._due_s = clock.now_s()

    @property
    def retrainer(self) -> Literal["idle", "running", "missing"]:
        if self._child or self.survey.is_retraining:
            return "running"
        return "idle" if self._has_trainer else "missing"

    async def retrain(self, _: Retrain) -> Done:
        if self.retrainer == "missing":
            raise InputError(f"retraining on the device {install_advice('train')}")
        if self.retrainer == "running":
            raise InputError("retraining is running already")
        command = [sys.executable, "-P", "-m", "breathwise", "retrain", str(self._folder.root.absolute())]
        # What it prints names people, so it stays out of the journal; its decisions are in the folder.
        self._child = subprocess.Popen(
            [*command, "--install"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        return Done(summary="Retraining has started. A new model is installed only if it is better.")

    def hurry(self) -> None:
        self._due_s = -math.inf

    def tick(self) -> None:
        """The look itself is no errand, so that a disk that hangs holds up no command."""
        if self._look is None and self._clock.now_s() >= self._due_s:
            self._look = self._disk.submit(self._look_around)
        if self._look and self._look.future.done():
            look, self._look, self._due_s = self._look, None, math.inf
            self._schedule(self._act_on(look))
        elif self._look is None and self._child and self._child.poll() is not None:
            self._schedule(self._bury(self._child))
            self.survey, self._child = self.survey._replace(is_retraining=True), None

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child.wait()

    def _look_around(self) -> Survey:
        folder = self._folder
        is_running = is_retraining(folder)
        return Survey(People(folder).names(), retraining_notes(folder), offered_models(folder), is_running)

    async def _bury(self, child: subprocess.Popen[bytes]) -> None:
        if child.returncode:
            command = shlex.join(["breathwise", "retrain", str(self._folder.root), "--install"])
            log.error("retraining failed with status %d; `%s` shows why", child.returncode, command)
            self._notices.add(f"Retraining failed. To see why, run on the device: {command}")
        await self._act_on(self._disk.submit(self._look_around))

    async def _act_on(self, look: Job[Survey]) -> None:
        self._due_s = self._clock.now_s() + SURVEY_PERIOD_S
        survey = await look
        for offer in survey.offers:
            await self._consider(offer)
        self.survey = survey

    async def _consider(self, offer: Offer) -> None:
        if offer not in await self._disk.submit(offered_models, self._folder):
            return
        current = self._store.models_for(offer.person).get(offer.task)
        whose = f"for {offer.person}" if offer.person else "for everyone"
        try:
            if (current and current.id) != offer.replaces:
                raise InputError("the model that it was compared with has been replaced meanwhile")
            model = await self._store.install(offer.content, is_retrained=True)
            text = f"Installed the retrained {offer.task} model {model.id} {whose}."
        except InputError as refusal:
            text = f"The retrained {offer.task} model {whose} was not installed: {refusal}."
        self._notices.add(text, offer.person)
        await self._disk.submit(withdraw, self._folder, offer)
