"""Messages that fit the contract, to be varied by tests."""

import json

from breathwise.messages.remote import Heard

RULE = "IF breathing rate is high THEN stressed"
MARKUP = "<script>document.title = 'hacked'</script><img src=x>"


def prediction(label="stressed", **changes):
    return {
        "label": label, "steady": label, "reason": None, "confidence": 0.82, "decided_by": "rules",
        "rule_id": 3, "rule": RULE, "model": "9be21c07", "trained_on": "recorded", **changes,
    }  # fmt: skip


def no_answer(reason):
    return prediction(label=None, reason=reason, confidence=None, decided_by=None, rule_id=None, rule=None)


def reading(**changes):
    return {
        "schema": 1, "device": "desk", "run": "5f0c9a", "seq": 1, "time": "2027-01-09T18:03:25.120Z",
        "clock_synced": True, "t_s": 5.0, "person": None, "baseline": "ready", "status": "breathing",
        "rate_bpm": 19.4, "quality": 0.71, "features": {}, "module": None,
        "activity": "quiet", "level": 74, "learning_left_s": None,
        "predictions": {"arousal": prediction()}, **changes,
    }  # fmt: skip


def health(**changes):
    return {
        "schema": 1, "device": "desk", "run": "5f0c9a", "version": "1.0", "uptime_s": 1, "peak_memory_mb": 70,
        "step_s": 5, "sensor": {}, "counters": {}, "models": {}, "accepts_deployments": False,
        "paused": False, "logging": "on", "person": None, "people": [], "labels": {},
        "label_choices": {"arousal": ["calm", "stressed"]}, "protocols": [], "time": None,
        "labels_since": {}, "undo": None, "redo": None, "changes": [], "is_set_up_checked": False,
        "problems": {}, "notices": [], "general_models": {}, "people_models": {}, "retrainer": "missing",
        "retraining": [], **changes,
    }  # fmt: skip


def message(leaf, content, device="desk", retain=False):
    payload = content if isinstance(content, bytes) else json.dumps(content).encode()
    return Heard(device, leaf, payload, retain)


def publish(subscriber, leaf, content, device="desk", retain=False):
    subscriber.publish(f"breathwise/{device}/{leaf}", message(leaf, content).payload, retain)


def progress(**changes):
    return {
        "schema": 1, "protocol": "music", "phase": "running", "prompt": "Listen.", "block": 1, "n_blocks": 3,
        "block_left_s": 60, "total_left_s": 180, "status": "breathing", "error": None, "t_s": 100, **changes,
    }  # fmt: skip


def change(**changes):
    return {
        "id": 7, "time": "2027-01-09T18:03:25Z", "person": "Ada", "is_undone": False,
        "text": "the label calm on 5 min of Ada's breathing",
        "from_time": "2027-01-09T17:58:25Z", "to_time": "2027-01-09T18:03:25Z", **changes,
    }  # fmt: skip


def model(**changes):
    return {
        "id": "9be21c07", "classes": ["calm", "stressed"], "trained_on": "recorded", "deployed": False,
        "person": None, "retrained": False, "verdict": None, "score": 0.99, "guess_score": 0.5, **changes,
    }  # fmt: skip


def note(**changes):
    return {
        "person": "Ada", "task": "arousal", "time": "2027-01-09T18:03:25Z", "outcome": "not better",
        "summary": "The models scored alike.", "advice": None, "current": "9be21c07", "candidate": None,
        "candidate_score": 0.5, "current_score": 0.0, "guess_score": 0.5, "labelled_s": {}, **changes,
    }  # fmt: skip
