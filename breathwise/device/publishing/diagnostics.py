"""The waveform, ARS scores and rule degrees, published only while someone has asked for them."""

from dataclasses import dataclass

from breathwise.device.measurer import Measurer
from breathwise.device.model_store import ModelStore
from breathwise.device.part import DevicePart, obeys
from breathwise.device.publishing.uplink import Uplink
from breathwise.device.system.host import Clock
from breathwise.messages.commands import DIAGNOSTICS_LEASE_S, AskDiagnostics
from breathwise.messages.connection import Message
from breathwise.messages.reports import ConditionDegree, DiagnosticsReport, Reading, RuleDegrees

PERIOD_S = 0.5


@dataclass
class DiagnosticsFeed(DevicePart):
    topic: str
    uplink: Uplink
    clock: Clock
    measurer: Measurer
    store: ModelStore

    def __post_init__(self) -> None:
        self._wanted_until_s = self._due_s = 0.0
        self._reading: Reading | None = None
        self._models = self.store.models_for(None)

    @obeys(AskDiagnostics)
    async def renew(self, _: AskDiagnostics) -> None:
        self._wanted_until_s = self.clock.now_s() + DIAGNOSTICS_LEASE_S

    def take(self, reading: Reading) -> None:
        """The degrees follow a new reading at once, so that a display never pairs them with another."""
        self._reading, self._models, self._due_s = reading, self.store.models_for(reading.person), 0.0

    def tick(self) -> None:
        now_s = self.clock.now_s()
        if self.measurer.is_paused or not self._due_s <= now_s < self._wanted_until_s:
            return
        self._due_s = now_s + PERIOD_S
        if inside := self.measurer.pipeline.diagnostics():
            report = DiagnosticsReport(
                end_s=inside.waveform_end_s,
                waveform_hz=inside.waveform_rate_hz,
                waveform=inside.waveform,
                rates_bpm=inside.ars_rates_bpm,
                scores=inside.ars_scores,
                average_breath=inside.average_breath,
                rules=self._rule_degrees(),
            )
            self.uplink.send(Message(self.topic, report.to_bytes(), qos=0))

    def _rule_degrees(self) -> dict[str, RuleDegrees]:
        if self._reading is None:
            return {}
        return {
            task: RuleDegrees(
                rule_id=prediction.rule_id,
                conditions=[
                    ConditionDegree(text=text, degree=round(degree, 3))
                    for text, degree in self._models[task].conditions(
                        self._reading.features, prediction.rule_id
                    )
                ],
            )
            for task, prediction in self._reading.predictions.items()
            if prediction.rule_id is not None
        }
