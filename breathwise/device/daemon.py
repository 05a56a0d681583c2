"""Opens the real port, broker and data folder, and turns the loop until it is told to stop."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

from breathwise import __version__
from breathwise.device.commands.inbox import Inbox
from breathwise.device.config import DaemonConfig
from breathwise.device.disk import Disk
from breathwise.device.loop import Loop
from breathwise.device.publishing.uplink import Uplink
from breathwise.device.system.host import Clock, notify_systemd
from breathwise.errors import InputError
from breathwise.sensor.live.bridge import is_bridge
from breathwise.sensor.live.radar import Radar
from breathwise.storage.folder import DataFolder, claim
from breathwise.storage.migration import has_released_files, migrate
from breathwise.storage.outbox import Outbox
from breathwise.storage.state import own_device_id

log = logging.getLogger(__name__)

WATCHDOG_PERIOD_S = 5.0
# A Pi takes minutes for each year of history.
MIGRATION_TIMEOUT_S = 3600


def run_daemon(config: DaemonConfig, stop: threading.Event) -> None:
    """Run until `stop` is set. Raises InputError for whatever keeps it from starting."""
    folder, inbox = DataFolder(config.data_dir), Inbox(clock := Clock())
    with ExitStack() as stack:
        _take_folder(folder, stack)
        if "device_id" not in config.model_fields_set:
            config = config.model_copy(update={"device_id": own_device_id(folder)})
        uplink = Uplink(config, Outbox(folder.database, config.outbox_max_readings), inbox.offer)
        radar = stack.enter_context(
            closing(Radar(config.port, config.sensor, baud=config.baud, kit_key_file=config.kit_key_file))
        )
        disk = Disk(stack.enter_context(ThreadPoolExecutor(max_workers=1, thread_name_prefix="disk")))
        loop = Loop(config, radar, clock, uplink, inbox, disk)
        if not (config.wait_for_port or is_bridge(config.port)):
            radar.open()
        _log_start(config, loop)
        stack.enter_context(uplink)
        stack.enter_context(closing(loop))
        _process(loop, uplink, stop)
    log.info("stopped")


def _take_folder(folder: DataFolder, stack: ExitStack) -> None:
    try:
        folder.create()
        stack.enter_context(claim(folder.root))
    except BlockingIOError as error:
        raise InputError(f"another daemon uses {folder.root}; give this one its own --data-dir") from error
    except OSError as error:
        raise InputError(
            f"cannot use {folder.root} for data ({error.strerror}); choose another --data-dir"
        ) from error
    if has_released_files(folder):
        notify_systemd(f"EXTEND_TIMEOUT_USEC={MIGRATION_TIMEOUT_S * 10**6}")
        migrate(folder)
    # A disk that is full or failing must not keep the daemon from measuring. Its parts report that.
    with suppress(OSError):
        folder.database.check_log()
        folder.database.check()


def _process(loop: Loop, uplink: Uplink, stop: threading.Event) -> None:
    notify_systemd("READY=1")
    watchdog_due_s = 0.0
    while not stop.is_set():
        loop.turn()
        if time.monotonic() >= watchdog_due_s:
            if not uplink.thread.is_alive():
                raise RuntimeError("the uplink's thread has died")
            notify_systemd("WATCHDOG=1")
            watchdog_due_s = time.monotonic() + WATCHDOG_PERIOD_S
    notify_systemd("STOPPING=1")


def _log_start(config: DaemonConfig, loop: Loop) -> None:
    logging_note = f"logs sessions in {config.data_dir}" if config.log_sessions else "logs no sessions"
    log.info("Breathwise %s reads %s and %s", __version__, config.port, logging_note)
    for (task, _), model in loop.store.running.items():
        log.info(
            "model %s answers %r for %s",
            model.id,
            task,
            "one person" if model.manifest.person else "everyone",
        )
        if model.manifest.trained_on == "simulated":
            log.warning("model %s was trained on simulated breathing, not on your own people", model.id)
    if not loop.store.running:
        log.info(
            "no model is loaded, so only breathing is published; try --model starter, or make your own "
            "with `breathwise guide calm-stress` and `breathwise train`"
        )
    if loop.measurer.is_paused:
        log.warning("paused, as before the restart; the resume command ends the pause")
