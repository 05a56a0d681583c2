"""What stands behind the page: someone who breathes as told, the daemon, a broker and the server."""

import csv
import io
import json
import math
import re
import threading
import time
from collections import Counter
from contextlib import ExitStack

import numpy as np
from click.testing import CliRunner
from playwright.sync_api import expect

from breathwise.cli import main
from breathwise.sensor.emulator.voices import TextVoice
from breathwise.sensor.samples import Samples
from breathwise.storage.folder import DataFolder
from breathwise.storage.people import People
from breathwise.storage.state import DeviceState
from tests.dashboard.served import Dashboard
from tests.support.broker import Broker
from tests.support.processes import daemon
from tests.support.waiting import wait_until
from tests.support.wire import playing

A_RATE = re.compile(r"^\d+\.\d$")
A_LINE = re.compile(r"^M.*L")
NO_RATE = "\N{EN DASH}"
RATE_HZ = 10
DOUBLE_PRESS_S = 0.5
# Any longer, and the daemon would give the radar up.
LONGEST_HALT_S = 1


class Sitter:
    """Breathes at `rate_bpm`, or has left the room if that is None."""

    def __init__(self):
        self.rate_bpm, self.seconds = 14, 0
        self._allowed_s, self._allowance = math.inf, threading.Condition()

    def allow(self, until_s):
        """Get no further than this for now, so that a busy host cannot make reactions late."""
        with self._allowance:
            self._allowed_s = until_s
            self._allowance.notify()

    def chunks(self):
        chance, angle, wander = np.random.default_rng(0), 0.0, 0.0
        while True:
            with self._allowance:
                self._allowance.wait_for(lambda: self.seconds < self._allowed_s, LONGEST_HALT_S)
            wander = 0.9 * wander + chance.normal(0, 0.02)
            step = 2 * np.pi * (self.rate_bpm or 0) * (1 + wander) / 60 / RATE_HZ
            angles = angle + step * np.arange(1, RATE_HZ + 1)
            values = bool(self.rate_bpm) * np.sin(angles) + chance.normal(0, 0.02, RATE_HZ)
            yield Samples(self.seconds + np.arange(RATE_HZ) / RATE_HZ, values[:, np.newaxis])
            self.seconds, angle = self.seconds + 1, angles[-1]

    def stay(self, seconds):
        until_s = self.seconds + seconds
        wait_until(lambda: self.seconds >= until_s)


class Obedience:
    """Makes a sitter follow the prompts, and wait for each: their time runs faster than the device's."""

    def __init__(self, sitter, rate_for):
        self._sitter, self._rate_for, self._t_s = sitter, rate_for, sitter.seconds
        self._is_waiting, self._lingers = False, lambda _progress: False

    def __call__(self, client):
        client.message_callback_add("breathwise/desk/guide", self._hear)
        client.message_callback_add("breathwise/desk/reading", self._hear)

    def linger_when(self, condition):
        """While the protocol's progress meets this, the sitter breathes no faster than in real time."""
        self._lingers = condition

    def carry_on(self):
        self._lingers = lambda _progress: False

    def _hear(self, _client, _data, message):
        report = json.loads(message.payload)
        if "prompt" in report:
            self._sitter.rate_bpm = self._rate_for(report)
            self._is_waiting = report["block_left_s"] == 0 or self._lingers(report)
        else:
            self._t_s = report["t_s"]
        self._sitter.allow(self._t_s + (0 if self._is_waiting else 12))


class Chain(ExitStack):
    """Each part is started by itself, and all are stopped at the end of the block."""

    def __init__(self, folder, device="desk", speed=40):
        super().__init__()
        self.data, self.sitter, self.broker = folder / "data", Sitter(), Broker(folder)
        self._link, self._device, self._speed = folder / "radar", device, speed
        self._radar = self.enter_context(ExitStack())

    def plug_in_radar(self, simulated=True):
        voice = TextVoice(self.sitter.chunks(), simulated=simulated)
        self._radar.enter_context(playing(voice, self._link, self._speed))

    def unplug_radar(self):
        self._radar.close()

    def start_daemon(self, *flags):
        # Linux shares the cores out by session, so other tests then cannot starve its trainer, which is nice.
        options = {"device": self._device, "start_new_session": True}
        running = daemon(self._link, self.broker, self.data, "--model", "starter", *flags, **options)
        self.daemon = self.enter_context(running)

    def restart_daemon(self, page):
        self.daemon.kill()
        expect(page.locator("#notice-title")).to_have_text("The device is offline")
        self.start_daemon()
        expect(page.locator("#pause")).to_be_enabled()

    def start_broker_and_dashboard(self):
        self.enter_context(self.broker)
        self.dashboard = self.enter_context(Dashboard(self.broker))

    def open(self, page, *daemon_flags):
        """Start everything, and wait until the page shows a rate."""
        self.plug_in_radar()
        self.start_daemon(*daemon_flags)
        self.start_broker_and_dashboard()
        page.goto(self.dashboard.url)
        expect(page.locator("#rate")).to_have_text(A_RATE)
        return self

    def run(self, *arguments):
        """What a command prints of the data folder."""
        done = CliRunner().invoke(main, [*map(str, arguments), "--data-dir", str(self.data)])
        assert done.exit_code == 0, done.output
        return done.stdout

    def json_lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments, "--json").splitlines()]

    def state(self):
        return DeviceState.load(DataFolder(self.data))

    def marked_baselines(self):
        """By person, the stored baselines that were marked rather than learnt."""
        people = People(DataFolder(self.data))
        baselines = {name: people.meet(name).baseline for name in people.names()}
        return {name: each for name, each in baselines.items() if each and each.learns == "nothing"}

    def exported_s(self):
        """The labelled seconds in the sessions' exports, by person, task and label."""
        seconds, table = Counter(), self.data.with_name("export.csv")
        for session in self.data.glob("sessions/*.sqlite"):
            table.unlink(missing_ok=True)
            self.run("sessions", "export", session, "-o", table)
            for row in csv.DictReader(io.StringIO(table.read_text())):
                for column, label in row.items():
                    if column.startswith("label.") and label:
                        seconds[row["person"], column.removeprefix("label."), label] += 1 / RATE_HZ
        return dict(seconds)


def click(scope, name):
    """One press, and then long enough a wait that the next is not taken for its double."""
    scope.get_by_role("button", name=name, exact=isinstance(name, str)).click()
    time.sleep(DOUBLE_PRESS_S)


def double_click(scope, name):
    """Both presses come at one place, whatever the first has put there."""
    scope.get_by_role("button", name=name, exact=isinstance(name, str)).dblclick(delay=40)
    time.sleep(DOUBLE_PRESS_S)


def undo_newest(page):
    """Take back the newest change that is in force, with a double press."""
    page.locator("#changes-earlier").evaluate("(earlier) => (earlier.open = true)")
    undone = page.locator("#changes .undone")
    n_undone, newest = undone.count(), page.locator("#changes li:not(.undone)").first
    text = newest.get_by_role("button").get_attribute("aria-label").removeprefix("Undo ")
    double_click(newest, f"Undo {text}")
    expect(page.locator("#answer")).not_to_contain_text("Waiting for the device")
    assert f"Undid {text}" in page.locator("#answer").text_content()
    expect(undone).to_have_count(n_undone + 1)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def seconds_in(text):
    """The first length of time that a text names."""
    length = re.search(r"\b\d+ (h|min|s)\b( \d+ (min|s)\b)?", text)[0]
    return sum(
        int(count) * {"h": 3600, "min": 60, "s": 1}[unit]
        for count, unit in re.findall(r"(\d+) (\w+)", length)
    )


def legend_of(scope):
    """The exact seconds behind each entry."""
    entries = scope.locator(".legend .light").evaluate_all(
        "(all) => all.map((each) => [each.firstChild.data.trim(), Number(each.querySelector('data').value)])"
    )
    return dict(entries)
