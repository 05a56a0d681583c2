"""Keeps Home Assistant's entities, and what they show, up to date."""

from typing import Protocol

from breathwise.device.config import DaemonConfig
from breathwise.device.part import DevicePart
from breathwise.device.publishing.home_assistant.discovery import Discovery
from breathwise.device.publishing.home_assistant.display import DISPLAY_LEAF, Display
from breathwise.device.publishing.home_assistant.entities import COMMAND_ID_PREFIX, MODULE_KEY, Entities
from breathwise.messages.connection import Message
from breathwise.messages.history import Today
from breathwise.messages.part import Report
from breathwise.messages.reports import Ack, GuideProgress, Health, Reading


class Send(Protocol):
    def __call__(self, *messages: Message, standing: bool = False) -> None: ...


class HomeAssistant(DevicePart):
    """With `home_assistant` off, it sends nothing."""

    def __init__(self, config: DaemonConfig, announced: dict[str, str], send: Send) -> None:
        self._config = config
        self._send = send
        self._discovery = Discovery(config.discovery_prefix, config.topics, announced)
        self._display = Display(config.home_assistant_period_s)
        self._health: Health | None = None

    def take(self, reading: Reading) -> None:
        if self._health:
            self._display.take(reading, self._health.step_s)
            self._send_display()

    def show(self, report: Report) -> None:
        """Takes every report of the device, and uses those that an entity shows."""
        match report:
            case Health() if self._config.home_assistant:
                self._follow(report)
            case Today():
                self._display.today = report
            case GuideProgress() if (text := _guide_text(report)) != self._display.guide:
                self._display.guide = text
            case Ack(id=str(sender)) if sender.startswith(COMMAND_ID_PREFIX):
                self._display.answer = _answer_text(report)
            case _:
                return
        self._send_display()

    def forget(self, person_id: str | None) -> None:
        self._display.answer = None

    def _follow(self, health: Health) -> None:
        before, self._health = self._health, health
        if before and (before.person, before.paused) != (health.person, health.paused):
            self._display.begin_afresh()
        kind = health.sensor.get("kind")
        # Until the radar is recognised, it is taken to be what it was.
        has_module = MODULE_KEY in self._discovery.announced if kind in (None, "auto") else kind != "text"
        entities = Entities(health, self._config.topics, has_module, self._config.history)
        if messages := self._discovery.messages(health, entities):
            self._send(*messages)

    def _send_display(self) -> None:
        if health := self._health:
            topic = self._config.topics.of(health.device, DISPLAY_LEAF)
            self._send(Message(topic, self._display.to_bytes(health), qos=0), standing=True)


def _guide_text(progress: GuideProgress) -> str:
    if pace := progress.pace:
        breath_s = 60 / pace.target_bpm
        inhale_s = pace.inhale_share * breath_s
        return f"Breathe in for {inhale_s:.2g} s, and out for {breath_s - inhale_s:.2g} s."
    if progress.phase == "running":
        return f"{progress.block} of {progress.n_blocks}: {progress.prompt}"
    if progress.phase == "checking":
        return progress.prompt
    return ". ".join(filter(None, [progress.phase.capitalize(), progress.error, progress.summary]))


def _answer_text(ack: Ack) -> str:
    return (ack.result or {}).get("summary", "Done.") if ack.ok else f"Refused: {ack.error}"
