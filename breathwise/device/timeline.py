"""The run's time, `t_s`: the sensor's while samples come, the monotonic clock's while they do not."""

from breathwise.sensor.samples import Samples

# Longer than any sensor's pause between bursts, and than a hiccup of the host.
SILENCE_S = 3.0
RESUME_STEP_S = 0.001


class Timeline:
    def __init__(self, now_s: float) -> None:
        self.t_s = 0.0
        self.has_started = False
        self._offset_s = 0.0
        self._last_sample_s = 0.0
        self._last_arrival_s = now_s

    def place(self, samples: Samples, now_s: float) -> Samples:
        """Move `t_s` on, and give the samples its time. They never land in a span already called silent."""
        if not len(samples):
            silent_s = now_s - self._last_arrival_s
            if silent_s > SILENCE_S:
                self.t_s = self._last_sample_s + silent_s
            return samples
        if self.has_started and self.t_s > self._last_sample_s:
            self._offset_s = max(self._offset_s, self.t_s + RESUME_STEP_S - float(samples.time_s[0]))
        placed = Samples(samples.time_s + self._offset_s, samples.values)
        self.t_s = self._last_sample_s = float(placed.time_s[-1])
        self._last_arrival_s, self.has_started = now_s, True
        return placed
