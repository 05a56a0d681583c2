"""Starts the demo's programs, which are the real commands, and stops them again."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from breathwise.demo.past import OWNER, write_past
from breathwise.demo.person import simulated_radar
from breathwise.errors import InputError
from breathwise.messages.broker import BrokerSettings
from breathwise.storage.folder import DataFolder

DEVICE = "demo"
PAST_DAYS = 10
START_TIMEOUT_S = 60.0
STOP_TIMEOUT_S = 10.0

Process = subprocess.Popen[str]


@dataclass(frozen=True)
class Stage:
    broker_url: str
    dashboard_url: str | None


@contextmanager
def staged() -> Iterator[Stage]:
    if find_spec("amqtt") is None:
        raise ModuleNotFoundError(name="amqtt")
    with ExitStack() as stack:
        data_dir = stack.enter_context(TemporaryDirectory(prefix="breathwise-demo-"))

        def start(module: str, *arguments: str) -> Process:
            return stack.enter_context(_running([sys.executable, "-m", module, *arguments]))

        port = _free_port()
        url = f"mqtt://127.0.0.1:{port}"
        broker = start("breathwise.demo.broker", str(port))
        write_past(DataFolder(Path(data_dir)), PAST_DAYS, until_s=time.time())
        _wait_for_listener(broker, port)
        radar = stack.enter_context(simulated_radar(BrokerSettings(broker=url)))
        measuring = ["--port", radar, "--sensor", "text", "--model", "starter", "--person", OWNER]
        start("breathwise", "run", *measuring, "--broker", url, "--device-id", DEVICE, "--data-dir", data_dir)
        dashboard_url = None
        if find_spec("aiohttp"):
            dashboard_url = _first_line(
                start("breathwise", "dashboard", "--broker", url, "--listen", "127.0.0.1:0")
            )
        stack.callback(signal.signal, signal.SIGCHLD, signal.signal(signal.SIGCHLD, _give_up))
        yield Stage(url, dashboard_url)


def _give_up(*_: object) -> NoReturn:
    raise InputError("a part of the demo has stopped; its message is above")


@contextmanager
def _running(command: list[str]) -> Iterator[Process]:
    # The settings of a real installation must not steer the demo.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("BREATHWISE_")}
    # In a group of its own, so that Ctrl-C reaches only us and the programs stop in order.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=variables, process_group=0
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                process.kill()


def _first_line(process: Process) -> str:
    assert process.stdout is not None
    line: str = process.stdout.readline().strip()
    if not line:
        _give_up()
    return line


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _wait_for_listener(broker: Process, port: int) -> None:
    deadline_s = time.monotonic() + START_TIMEOUT_S
    while broker.poll() is None and time.monotonic() < deadline_s:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise InputError("the demo's broker did not start")
