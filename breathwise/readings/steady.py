"""Smoothing and hysteresis: turns a task's stream of labels into the state to display and act on."""

from dataclasses import dataclass, field

DEFAULT_HOLD_S = 30.0
# Someone who moves, or whose breathing is there but not yet measured, has not gone. Their state is kept
# this many times as long.
PATIENCE_WHILE_PRESENT = 3


@dataclass
class SteadyState:
    """A label becomes the state once it leads by `n_needed` readings; any other label costs it one."""

    n_needed: int
    state: str | None = None
    _leads: dict[str, float] = field(default_factory=dict)
    _doubt: int = 0

    def clear(self) -> None:
        self.state, self._leads = None, {}

    def follow(self, label: str, weight: float) -> None:
        """Take a label. An unsure one has a `weight` under 1, and gains only that against another state."""
        self._doubt = 0
        own_lead = self._leads.get(label, 0) + (weight if self.state else 1)
        self._leads = {other: lead - 1 for other, lead in self._leads.items() if lead > 1}
        if label != self.state:
            self._leads[label] = own_lead
            if own_lead >= self.n_needed:
                self.state, self._leads = label, {}

    def follow_unknown(self, *, is_present: bool) -> None:
        """Take a reading without a label. A passing one neither confirms nor refutes the state."""
        self._doubt += 1 if is_present else PATIENCE_WHILE_PRESENT
        if self._doubt >= PATIENCE_WHILE_PRESENT * self.n_needed:
            self.clear()
