"""The daemon's state, which one thread owns, and a turn of that thread: samples in, messages out."""

import logging
import secrets
from datetime import UTC, datetime

from breathwise.device.commands.deployment import Deployment
from breathwise.device.commands.dispatcher import Dispatcher
from breathwise.device.commands.guide import Guiding
from breathwise.device.commands.inbox import Inbox
from breathwise.device.commands.journal import Journal
from breathwise.device.commands.labelling import Labelling
from breathwise.device.commands.person import CurrentPerson
from breathwise.device.commands.undoing import Undoing
from breathwise.device.config import DaemonConfig
from breathwise.device.disk import Disk
from breathwise.device.folder_watcher import FolderWatcher
from breathwise.device.measurer import Measurer
from breathwise.device.model_store import ModelStore
from breathwise.device.part import DevicePart
from breathwise.device.publishing.diagnostics import DiagnosticsFeed
from breathwise.device.publishing.events import EventPublisher, ReadingPublisher
from breathwise.device.publishing.health import AliveFile, HealthReporter
from breathwise.device.publishing.history import HistoryKeeper
from breathwise.device.publishing.home_assistant.sink import HomeAssistant
from breathwise.device.publishing.notices import Notices
from breathwise.device.publishing.uplink import Uplink
from breathwise.device.recorder import Recorder
from breathwise.device.system.host import Clock
from breathwise.device.timeline import SILENCE_S, Timeline
from breathwise.messages.names import is_same_person
from breathwise.messages.part import Report
from breathwise.readings.maker import RUN_ID_LENGTH, ReadingMaker
from breathwise.sensor.live.bridge import STALL_S, is_bridge
from breathwise.sensor.live.radar import Radar
from breathwise.storage.folder import DataFolder
from breathwise.storage.people import People
from breathwise.storage.state import DeviceState

log = logging.getLogger(__name__)


class Loop:
    """The radar, the clock, the broker and the disk's worker are passed in; the parts are made here."""

    def __init__(
        self, config: DaemonConfig, radar: Radar, clock: Clock, uplink: Uplink, inbox: Inbox, disk: Disk
    ) -> None:
        self._radar, self._clock, self._uplink = radar, clock, uplink
        folder, notices, publish = DataFolder(config.data_dir), Notices(clock), self._publish
        self._state = state = _recover_state(config, folder, notices)
        self._home_assistant = HomeAssistant(config, state.announced_components, uplink.send)
        self._readings = ReadingPublisher(uplink)
        self.store = store = ModelStore(config, folder, state, disk)
        settings, run = store.settings, secrets.token_hex(RUN_ID_LENGTH // 2)

        self._recorder = recorder = Recorder(config, settings, radar.details, clock, disk)
        maker = ReadingMaker(config.device_id, run, settings.step_s, config.event_hold_s)
        timeline = Timeline(clock.now_s(), STALL_S if is_bridge(config.port) else SILENCE_S)
        self.measurer = measurer = Measurer(radar, settings, maker, recorder, timeline, clock)
        met = People(folder).meet(state.person)
        measurer.restart(met.person, met.baseline, paused=state.paused)
        if met.mishap:
            notices.add(met.mishap, met.person)

        dispatcher = Dispatcher(
            inbox, publish, self._settle, state, folder, clock, lambda: measurer.t_s, disk
        )
        schedule = dispatcher.schedule
        journal = Journal(folder.database, state, clock, disk)
        history = HistoryKeeper(config, disk, clock, settings.step_s, lambda today: publish("today", today))
        watcher = FolderWatcher(config, store, notices, schedule, clock, disk, forget=self._forget)
        deployment = Deployment(config, store, journal, run)
        watcher.on_install = deployment.note_retrained
        guiding = Guiding(measurer, recorder, journal, state, notices, schedule, publish, self._has_connected)
        person = CurrentPerson(
            measurer,
            recorder,
            guiding,
            journal,
            state,
            notices,
            self._has_twin,
            [history.save, watcher.hurry],
        )
        # Home Assistant is first, since the first reading at the broker makes the device online.
        # The dispatcher finishes what the others schedule as they close, and then the session is closed.
        self._parts: list[DevicePart] = [
            self._home_assistant,
            self._readings,
            EventPublisher(publish),
            DiagnosticsFeed(
                config.topics.of(config.device_id, "diagnostics"), uplink, clock, measurer, store
            ),
            AliveFile(config.alive_file, clock),
            history,
            measurer,
            notices,
            journal,
            person,
            guiding,
            Labelling(
                config.labels,
                measurer,
                recorder,
                person,
                guiding,
                journal,
                store,
                history,
                notices,
                schedule,
                disk,
            ),
            Undoing(journal, measurer, recorder, person, guiding, store, history),
            deployment,
            watcher,
            dispatcher,
            recorder,
        ]
        dispatcher.serve(self._parts)
        self._health = HealthReporter([store.health, *(part.health for part in self._parts)], clock, publish)
        self._health.publish()

    def turn(self) -> None:
        measurer = self.measurer
        for measurement in measurer.step():
            reading = measurer.maker.make(
                measurement,
                self.store.models_for(measurer.person),
                person=measurer.person,
                time=datetime.fromtimestamp(measurer.unix_s(measurement.t_s), UTC),
                clock_synced=self._clock.is_synced(),
                module=self._radar.module(),
                paused=measurer.is_paused,
            )
            for part in self._parts:
                part.take(reading)
        for part in self._parts:
            part.tick()
        self._health.tick()

    def close(self) -> None:
        for part in self._parts:
            part.close()

    def _publish(self, leaf: str, report: Report, *, retain: bool = False) -> None:
        self._home_assistant.show(report)
        self._uplink.report(leaf, report, retain=retain)

    def _has_connected(self) -> bool:
        return bool(self._readings.health()["counters"]["broker_connections"])

    def _has_twin(self) -> bool:
        return "duplicate_id" in self._readings.health()["problems"]

    def _forget(self, person_id: str | None) -> None:
        for part in self._parts:
            part.forget(person_id)
        self._health.publish()

    def _settle(self, is_after_command: bool) -> None:
        """Bring `health` and the state up to date with what a task has changed."""
        self._state.running_labels = self._recorder.running
        self._health.publish(only_news=not is_after_command)


def _recover_state(config: DaemonConfig, folder: DataFolder, notices: Notices) -> DeviceState:
    state, mishap = DeviceState.recover(folder)
    if mishap:
        log.error("%s", mishap)
        notices.add(mishap)
    for task, label in state.running_labels.items():
        notices.add(f"The restart ended the label {label} ({task}). What was logged of it is kept.")
    if not is_same_person(state.configured_person, config.person):
        state.person = state.configured_person = config.person
    return state
