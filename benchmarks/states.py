"""The starter through ordinary days of real breathing, as recorded and behind a filtering module."""

from collections import defaultdict
from itertools import pairwise, product
from statistics import fmean

from benchmarks.common import data_folder, print_table
from breathwise.models import load_model
from breathwise.readings.maker import replay_readings
from breathwise.sensor.simulator import ChestDisplacement, FilteringModule
from breathwise.status import Activity
from tests.support.days import RATE_HZ, read_days, record
from tests.support.readings import SETTINGS

# A day's first minutes are left for a baseline, and a part's first for the change to show.
LEARNING_S, SETTLING_S = 180, 75
# What each group of parts is, and the states that are right in it. Nobody knows how desk work felt.
GROUPS = {
    "relaxing": ("Resting or watching a calm video", {"calm"}),
    "slow": ("Breathing slowly", {"calm"}),
    "afterwards": ("Resting after a night or paced breathing", {"calm"}),
    "desk": ("Desk work (any state is right)", {"calm", "stressed"}),
    "talking": ("In conversation", {Activity.TALKING}),
    "night": ("In bed", {Activity.ASLEEP}),
    "stress": ("Driving", {"stressed"}),
}
LOWER_AND_HIGHER = {("slow", "relaxing"), ("relaxing", "timed"), ("relaxing", "stress")}


def scored_parts(days, make_front_end):
    """The day, group and readings of each part whose group is known."""
    models = {"arousal": load_model("starter")}
    for day, parts in days.items():
        readings = list(replay_readings(record(parts, make_front_end()), SETTINGS, models))
        for part in parts:
            from_s = max(part.start_s + SETTLING_S, LEARNING_S)
            if part.group:
                yield day, part.group, [each for each in readings if from_s < each.t_s <= part.end_s]


def state(reading):
    is_busy = reading.activity in (Activity.TALKING, Activity.ASLEEP)
    return reading.activity if is_busy else reading.predictions["arousal"].steady


def share(parts, states):
    """Parts count alike, however long they are."""
    return f"{fmean(fmean(state(each) in states for each in readings) for readings in parts):.0%}"


def changes_an_hour(parts):
    judged = ([found for found in map(state, part) if found in ("calm", "stressed")] for part in parts)
    n_changes = sum(before != after for states in judged for before, after in pairwise(states))
    return f"{n_changes * 3600 / SETTINGS.step_s / sum(map(len, parts)):.0f}"


def levels_in_order(scored):
    """Within each day, how many pairs of parts have their mean levels in the expected order."""
    means = []
    for day, group, readings in scored:
        levels = [each.level for each in readings if each.level is not None]
        means.append((day, group, fmean(levels) if levels else float("nan")))
    in_order = [
        low < high
        for (day, lower, low), (same_day, higher, high) in product(means, repeat=2)
        if day == same_day and (lower, higher) in LOWER_AND_HIGHER
    ]
    return f"{sum(in_order)} of {len(in_order)}"


def column(scored):
    parts = defaultdict(list)
    for _, group, readings in scored:
        parts[group].append(readings)
    shares = [
        f"{share(parts[group], right)} / {share(parts[group], {'stressed'})}"
        for group, (_, right) in GROUPS.items()
    ]
    return [*shares, changes_an_hour(parts["desk"]), levels_in_order(scored)]


def main():
    days = read_days(data_folder())
    titles = [title for title, _ in GROUPS.values()]
    constant_guess = [f"{'calm' in right:.0%} / 0%" for _, right in GROUPS.values()]
    columns = [
        [*titles, "Changes an hour at a desk", "Pairs of levels in order"],
        column(list(scored_parts(days, lambda: ChestDisplacement(RATE_HZ, noise_mm=0.02)))),
        column(list(scored_parts(days, FilteringModule))),
        [*constant_guess, 0, ""],
    ]
    header = ["Right / called stressed", "As recorded", "Through `FilteringModule`", 'Always "calm"']
    print_table(header, zip(*columns, strict=True))


if __name__ == "__main__":
    main()
