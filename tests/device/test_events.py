from breathwise.device.publishing.events import EventPublisher
from breathwise.features import Measurement
from breathwise.messages import TaskPrediction
from breathwise.readings.maker import ReadingMaker

ACTIVITIES = {"T": "talking", "Z": "asleep", ".": None}


def changes(letters):
    """(position, previous, label or activity) of each event, for states spelled a letter each."""
    events = []
    sink, maker = EventPublisher(lambda _, event: events.append(event)), ReadingMaker("desk", "run", 5)
    for letter in letters:
        blank = dict.fromkeys(["label", "reason", "confidence", "decided_by", "rule_id", "rule"])
        prediction = TaskPrediction(
            steady=letter.strip(".TZ") or None, model="m", trained_on="recorded", **blank
        )
        reading = maker.make(Measurement(0, "breathing", 15, 1, {}, "ready"), {}, person=None, time=None)
        sink.take(
            reading.model_copy(
                update={"predictions": {"arousal": prediction}, "activity": ACTIVITIES.get(letter, "quiet")}
            )
        )
    return [(event.seq, event.previous, event.label or event.activity) for event in events]


def test_each_change_of_the_steady_state_is_an_event():
    assert changes("..ccss..") == [(3, None, "c"), (5, "c", "s"), (7, "s", None)]


def test_talking_and_sleep_are_events_of_their_own():
    assert changes("ccTT.ZZc") == [
        (1, None, "c"),
        (3, "c", "talking"),
        (5, None, None),
        (6, None, "asleep"),
        (8, None, "c"),
    ]
