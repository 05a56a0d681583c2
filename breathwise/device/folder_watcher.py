"""Follows what other programs do in the data folder: retraining offers models, and data gets deleted.

It also has the database tended, and reports what damage has cost.
"""

import logging
import math
import shlex
import subprocess
import sys
from collections.abc import Awaitable, Callable
from datetime import UTC, date, datetime, timedelta
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

from breathwise.device.commands.dispatcher import Schedule
from breathwise.device.config import DaemonConfig
from breathwise.device.disk import Disk, Job
from breathwise.device.model_store import ModelStore
from breathwise.device.part import DevicePart, HealthFields, obeys
from breathwise.device.publishing.notices import Notices
from breathwise.device.system.host import Clock
from breathwise.errors import InputError, install_advice
from breathwise.messages.commands import Retrain
from breathwise.messages.names import person_key
from breathwise.messages.results import Done
from breathwise.messages.retraining import RetrainingNote
from breathwise.models.model import Model
from breathwise.storage.database import DatabaseKeeper
from breathwise.storage.folder import DataFolder
from breathwise.storage.forget_requests import mark_obeyed, open_requests
from breathwise.storage.people import People
from breathwise.storage.retraining import Offer, is_retraining, offered_models, retraining_notes, withdraw

log = logging.getLogger(__name__)

SURVEY_PERIOD_S = 10.0
REQUEST_PERIOD_S = 1.0
# Damage is over once it is found, yet somebody should get to see it.
LOSS_SHOWN_S = 7 * 24 * 3600
TRAINER_MODULES = ("numba", "sklearn", "skl2onnx")

OnInstall = Callable[[str, str | None, dict[str, Any], Model], Awaitable[None]]
"""It is given the task, the person, the model store's snapshot from before, and the new model."""


class Survey(NamedTuple):
    people: list[str]
    notes: list[RetrainingNote]
    offers: list[Offer]
    losses: list[str]
    is_retraining: bool


class FolderWatcher(DevicePart):
    """The trainer runs as a process of its own, so that it can neither hold up a reading nor leak memory."""

    def __init__(
        self,
        config: DaemonConfig,
        store: ModelStore,
        notices: Notices,
        schedule: Schedule,
        clock: Clock,
        disk: Disk,
        forget: Callable[[str | None], None],
    ) -> None:
        self.on_install: OnInstall | None = None
        self._folder = DataFolder(config.data_dir)
        self._retrain_at = config.retrain_at
        self._store = store
        self._notices = notices
        self._schedule = schedule
        self._clock = clock
        self._disk = disk
        self._forget_everywhere = forget
        self._has_trainer = all(map(find_spec, TRAINER_MODULES))
        self._trainer: subprocess.Popen[bytes] | None = None
        self._first_boot_unix_s = clock.boot_unix_s()
        self._keeper = DatabaseKeeper(self._folder.database, clock.now_s())
        self._survey = Survey([], [], [], [], False)
        self._survey = self._take_survey()
        self._surveying: Job[Survey] | None = None
        self._listing_requests: Job[list[str | None]] | None = None
        self._survey_at_s = self._list_requests_at_s = clock.now_s()
        self._last_night = self._latest_night()
        if self._retrain_at is not None and not self._has_trainer:
            raise InputError(f"retrain_at {install_advice('train')}")

    def health(self) -> HealthFields:
        spellings = {person_key(name): name for name in (*self._survey.people, *self._store.people())}
        return {
            "people": sorted(spellings.values()),
            "retrainer": self._retrainer,
            "retraining": self._survey.notes,
            "problems": {"damage": " ".join(self._survey.losses)} if self._survey.losses else {},
        }

    @obeys(Retrain)
    async def retrain(self, _: Retrain) -> Done:
        if self._retrainer == "missing":
            raise InputError(f"retraining on the device {install_advice('train')}")
        if self._retrainer == "running":
            raise InputError("retraining is running already")
        self._start_trainer("--always-answer")
        return Done(summary="Retraining has started. A new model is installed only if it is better.")

    def hurry(self) -> None:
        """Look at the folder at the next turn."""
        self._survey_at_s = -math.inf

    def tick(self) -> None:
        """Looking is not scheduled like a command, so that a disk that hangs holds up none of them."""
        self._tend_requests()
        if self._surveying is None and self._clock.now_s() >= self._survey_at_s:
            self._surveying = self._disk.submit(self._take_survey)
            self._retrain_if_due()
        if self._surveying and self._surveying.future.done():
            self._schedule(self._act_on(self._surveying))
            self._surveying, self._survey_at_s = None, math.inf
        elif self._surveying is None and self._trainer and self._trainer.poll() is not None:
            self._schedule(self._after_retraining(self._trainer.returncode))
            # It counts as running until its outcome has been read.
            self._survey, self._trainer = self._survey._replace(is_retraining=True), None

    def close(self) -> None:
        if self._trainer:
            self._trainer.kill()
            self._trainer.wait()
        self._disk.in_background(self._keeper.close)

    @property
    def _retrainer(self) -> Literal["idle", "running", "missing"]:
        if self._trainer or self._survey.is_retraining:
            return "running"
        return "idle" if self._has_trainer else "missing"

    def _tend_requests(self) -> None:
        if self._listing_requests is None and self._clock.now_s() >= self._list_requests_at_s:
            self._listing_requests = self._disk.submit(open_requests, self._folder)
        if self._listing_requests and self._listing_requests.future.done():
            listing, self._listing_requests = self._listing_requests.future, None
            self._list_requests_at_s = self._clock.now_s() + REQUEST_PERIOD_S
            if not listing.exception() and (requests := listing.result()):
                self._list_requests_at_s = math.inf
                self._schedule(self._obey(requests))
                self._schedule(self._report_obeyed(requests))

    async def _obey(self, requests: list[str | None]) -> None:
        self._survey = await self._disk.submit(self._take_survey)
        for forgotten_id in requests:
            self._store.forget(forgotten_id)
            self._forget_everywhere(forgotten_id)

    async def _report_obeyed(self, requests: list[str | None]) -> None:
        """The worker keeps its order, so this follows the state and all that the parts have handed it."""
        try:
            for forgotten_id in requests:
                await self._disk.submit(mark_obeyed, self._folder, forgotten_id)
        finally:
            self._list_requests_at_s = self._clock.now_s()

    def _take_survey(self) -> Survey:
        """What the folder holds now or, while the disk cannot be read, what it held last."""
        folder = self._folder
        self._store.copy_configured()
        self._keeper.tend(self._clock.now_s())
        try:
            # First, so that a retraining which is seen to have ended has left all its notes.
            is_running = is_retraining(folder)
            people, notes, offers = People(folder).names(), retraining_notes(folder), offered_models(folder)
            # Damage is often found at the start, when a Pi's clock may still be weeks behind.
            unix_s = min(self._clock.unix_s(), self._first_boot_unix_s + self._clock.now_s())
            losses = folder.database.losses(unix_s - LOSS_SHOWN_S)
            return Survey(people, notes, offers, losses, is_running)
        except OSError:
            return self._survey._replace(offers=[], is_retraining=False)

    async def _act_on(self, surveying: Job[Survey]) -> None:
        self._survey_at_s = self._clock.now_s() + SURVEY_PERIOD_S
        survey = await surveying
        try:
            for offer in survey.offers:
                await self._consider(offer)
        finally:
            self._survey = survey

    async def _consider(self, offer: Offer) -> None:
        if offer not in await self._disk.submit(offered_models, self._folder):
            return
        current = self._store.models_for(offer.person).get(offer.task)
        before = self._store.snapshot(offer.task, offer.person)
        whose = f"for {offer.person}" if offer.person else "for everyone"
        try:
            if (current and current.id) != offer.replaces:
                raise InputError("the model that it was compared with has been replaced meanwhile")
            model = await self._store.install(offer.content, is_retrained=True)
            text = f"Installed the retrained {offer.task} model {model.id} {whose}."
        except InputError as refusal:
            model, text = None, f"The retrained {offer.task} model {whose} was not installed: {refusal}."
        self._notices.add(text, offer.person)
        await self._disk.submit(withdraw, self._folder, offer)
        if model and self.on_install:
            await self.on_install(offer.task, offer.person, before, model)

    def _latest_night(self) -> date | None:
        """The local date on which the nightly retraining was last due."""
        if self._retrain_at is None:
            return None
        now = datetime.fromtimestamp(self._clock.unix_s(), UTC).astimezone(self._retrain_at.tzinfo)
        is_past = now.time() >= self._retrain_at.replace(tzinfo=None)
        return now.date() if is_past else now.date() - timedelta(days=1)

    def _retrain_if_due(self) -> None:
        if (night := self._latest_night()) != self._last_night and self._retrainer == "idle":
            self._last_night = night
            try:
                self._start_trainer()
            except OSError as error:
                log.error("the nightly retraining cannot be started: %s", error.strerror)

    def _start_trainer(self, *flags: str) -> None:
        command = [sys.executable, "-P", "-m", "breathwise", "retrain", str(self._folder.root.absolute())]
        # Its outcomes are in the folder, and it gives itself idle priority.
        self._trainer = subprocess.Popen(
            [*command, "--install", *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    async def _after_retraining(self, status: int) -> None:
        if status:
            command = shlex.join(["breathwise", "retrain", str(self._folder.root), "--install"])
            log.error("retraining failed with status %d; `%s` shows why", status, command)
            self._notices.add(f"Retraining failed. To see why, run on the device: {command}")
        await self._act_on(self._disk.submit(self._take_survey))
