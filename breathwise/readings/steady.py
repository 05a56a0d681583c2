"""Smoothing and hysteresis: turns a task's stream of labels into the state to display and act on."""

from dataclasses import dataclass, field

DEFAULT_HOLD_S = 30.0
# Someone who moves or sighs has neither gone nor changed. Their state is kept this many times as long.
PATIENCE_IF_PASSING = 3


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

    def follow_unknown(self, *, is_passing: bool) -> None:
        """Take a reading without a label. A few of them neither confirm nor refute the state."""
        self._doubt += 1 if is_passing else PATIENCE_IF_PASSING
        if self._doubt >= PATIENCE_IF_PASSING * self.n_needed:
            self.clear()
