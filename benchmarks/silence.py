"""Three hours each of signals that hold no breathing: how many readings give a rate all the same."""

from benchmarks.common import print_table
from tests.support.silence import SOURCES, band_passed_noise, readings_of

N_HOURS = 3


def rates_given(source, n_channels):
    readings = [each for seed in range(N_HOURS) for each in readings_of(source, n_channels, 3600, seed=seed)]
    return f"{sum(each.rate_bpm is not None for each in readings)} of {len(readings)}"


def main():
    sources = SOURCES | {"Noise band-passed to breathing": band_passed_noise}
    print_table(
        ["Signal", "Rates given, one channel", "Rates given, I and Q"],
        [[name, rates_given(source, 1), rates_given(source, 2)] for name, source in sources.items()],
    )


if __name__ == "__main__":
    main()
