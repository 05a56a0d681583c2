"""One run of a guided protocol: where it stands, what it has measured, and what it has kept."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from breathwise.device.commands.exercise import (
    COMPARED_S,
    Pacer,
    exercise_result,
    exercise_summary,
    free_rate_bpm,
)
from breathwise.device.commands.set_up_check import RadarFacts, set_up_result
from breathwise.features import FeatureSettings
from breathwise.messages.protocol import Block, Protocol
from breathwise.messages.reports import GuideProgress, Question, Reading
from breathwise.messages.retraining import TRAINING_ADVICE
from breathwise.status import Status
from breathwise.storage.changes import Change
from breathwise.wording import duration_text

Kind = Literal["recording", "exercise", "check"]

# How long each kind waits for breathing before its first block.
MAX_WAIT_S: dict[Kind, float] = {"recording": 300, "exercise": 45, "check": 90}
MAX_ANSWER_S = 300.0
PROMPTS = {
    "checking": "Sit still with your chest facing the radar. We start once it sees you breathe.",
    "finished": "Done. Thank you.",
    "stopped": "Stopped.",
}


@dataclass
class GuidedRun:
    protocol: Protocol
    kind: Kind
    change: Change
    settings: FeatureSettings
    readings: list[Reading]
    """From a little before the run until now."""
    phase: Literal["checking", "running", "finished", "stopped"] = "checking"
    waited_s: float = 0.0
    index: int = 0
    since_s: float = 0.0
    """When the current block began."""
    is_asking: bool = False
    """The current block is over, and its rating is awaited."""
    error: str | None = None
    pacers: list[Pacer] = field(default_factory=list)
    _kept_s: dict[str, dict[str, float]] = field(default_factory=dict)
    _measured_s: dict[tuple[str, str], float] = field(default_factory=dict)

    @property
    def block(self) -> Block:
        return self.protocol.blocks[self.index]

    @property
    def block_end_s(self) -> float:
        return self.since_s + self.block.duration_s

    @property
    def pacer(self) -> Pacer | None:
        return self.pacers[-1] if self.phase == "running" and self.block.pace_bpm else None

    @property
    def status(self) -> str:
        return self.readings[-1].status if self.readings else Status.WARMING_UP

    def is_due(self, t_s: float) -> bool:
        """Whether the wait for breathing, the block or the wait for its rating is over."""
        if self.phase == "checking":
            return self.status == Status.BREATHING or self.waited_s >= MAX_WAIT_S[self.kind]
        return t_s >= self.block_end_s + (MAX_ANSWER_S if self.is_asking else 0)

    def begin_block(self, index: int, start_s: float) -> None:
        self.phase, self.index, self.since_s, self.is_asking = "running", index, start_s, False
        if target_bpm := self.block.pace_bpm:
            own_bpm = free_rate_bpm(each for each in self.readings if each.t_s >= start_s - COMPARED_S)
            # The check needs a known pace at once.
            from_bpm = own_bpm if own_bpm and self.kind != "check" else target_bpm
            window_s = self.settings.rate_window_s
            self.pacers.append(Pacer(start_s, self.block_end_s, from_bpm, target_bpm, window_s))

    def keep(self, labels: Mapping[str, str], stored_s: float, end_s: float) -> None:
        """Count the current block, of which `stored_s` of signal now bear these labels."""
        inside = [each for each in self.readings if self.since_s < each.t_s <= end_s]
        measured_s = self.settings.step_s * sum(each.rate_bpm is not None for each in inside)
        for task, label in labels.items():
            by_label = self._kept_s.setdefault(task, {})
            by_label[label] = round(by_label.get(label, 0) + stored_s, 1)
            self._measured_s[task, label] = self._measured_s.get((task, label), 0) + min(measured_s, stored_s)

    def progress(self, t_s: float) -> GuideProgress:
        blocks, is_running = self.protocol.blocks, self.phase == "running"
        is_timed = is_running and not self.is_asking
        block_left_s = round(max(self.block_end_s - t_s, 0), 1) if is_timed else None
        later_s = sum(block.duration_s for block in blocks[self.index + is_running :])
        rating = self.block.rating if is_running and self.is_asking else None
        return GuideProgress(
            protocol=self.protocol.name,
            kind=self.kind,
            phase=self.phase,
            t_s=round(t_s, 3),
            prompt=rating.question if rating else PROMPTS.get(self.phase, self.block.prompt),
            block=0 if self.phase == "checking" else self.index + 1,
            n_blocks=len(blocks),
            block_left_s=block_left_s,
            total_left_s=later_s + (block_left_s or 0),
            status=self.status,
            error=self.error,
            kept_s=self._kept_s,
            pace=self.pacer and self.pacer.at(t_s, self.readings[-1] if self.readings else None),
            question=rating and Question(text=rating.question, answers=list(rating.label_by_answer)),
        )

    def outcome(self, t_s: float, radar: RadarFacts) -> GuideProgress:
        """The last report of a run that is over."""
        paced = exercise_result(self.pacers, self.readings, self.settings) if self.pacers else None
        results: dict[str, object] = {
            "total_left_s": 0,
            "change": self.change.note() if self.change.id else None,
        }
        sentences = [self._recording_summary()] if self.protocol.stores_anything else []
        if self.kind == "check":
            pacer, is_finished = next(iter(self.pacers), None), self.phase == "finished"
            results["set_up"] = set_up = set_up_result(radar, pacer, paced, self.readings, is_finished)
            sentences.append("The set-up works." if set_up.passed else "The set-up has not passed.")
            sentences += [finding.text for finding in set_up.findings]
        elif paced:
            paced_s = sum(min(pacer.end_s, t_s) - pacer.start_s for pacer in self.pacers)
            results["exercise"] = paced
            sentences.append(exercise_summary(paced, paced_s))
        results["summary"] = " ".join(sentences) or "Nothing was measured or stored."
        return self.progress(t_s).model_copy(update=results)

    def _recording_summary(self) -> str:
        baseline = ""
        if swap := self.change.baseline:
            replaced = ", in place of the one before; undo brings that back" if swap.before else ""
            baseline = f" Its rest is now the baseline{replaced}."
        if not self._kept_s:
            return f"Nothing was labelled, so there is nothing new to train on.{baseline}"
        if not any(self._measured_s.values()):
            return f"No breathing was measured in the labelled blocks, so they teach nothing.{baseline}"
        kept = ", ".join(
            f"{duration_text(seconds)} of {label}" + (f" ({task})" if len(self._kept_s) > 1 else "")
            for (task, label), seconds in self._measured_s.items()
        )
        return f"Kept {kept}.{baseline} {TRAINING_ADVICE}"
