"""The demo's simulated person, who does what the device's coach asks."""

import itertools
from collections.abc import Iterator
from contextlib import closing, contextmanager

from breathwise.messages.broker import BrokerSettings
from breathwise.messages.remote import Heard, Remote, RemoteEvent, parse_report
from breathwise.messages.reports import GuideProgress
from breathwise.sensor.emulator import Emulator
from breathwise.sensor.emulator.playlist import DEFAULT_SCENES
from breathwise.sensor.emulator.voices import TextVoice
from breathwise.sensor.simulator import Cues, Person, simulate

SPEED = 15


@contextmanager
def simulated_radar(broker: BrokerSettings) -> Iterator[str]:
    """Yields the radar's port. Time runs fast, except while there is a pace to breathe along with."""
    cues = Cues()
    signal = simulate(Person.random(0), itertools.cycle(DEFAULT_SCENES), cues=cues)
    with Emulator() as emulator, emulator.playing(TextVoice(signal, simulated=True), SPEED):

        def follow(event: RemoteEvent) -> None:
            if not isinstance(event, Heard) or event.leaf != "guide":
                return
            if progress := parse_report(GuideProgress, event.payload):
                cues.pace_bpm = progress.pace.rate_bpm if progress.pace else None
                cues.is_away = progress.kind == "check" and progress.phase == "running" and not progress.pace
                emulator.speed = 1 if progress.pace else SPEED

        with closing(Remote(broker, ["guide"], on_event=follow)) as remote:
            remote.start()
            yield emulator.path
