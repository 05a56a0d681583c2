from concurrent.futures import ThreadPoolExecutor, wait

from breathwise.messages.retraining import RetrainingNote
from breathwise.storage.database import person_id
from breathwise.storage.retraining import (
    RetrainingDecision,
    is_retraining,
    last_decision,
    offer_model,
    offered_models,
    retraining_notes,
    sole_retrainer,
    store_decision,
    withdraw,
)


def decision_for(person, task="arousal"):
    unknown = dict.fromkeys(("advice", "candidate", "candidate_score", "current_score", "guess_score"))
    note = RetrainingNote(
        person=person, task=task, time="now", outcome="not better", summary="", labelled_s={}, **unknown
    )
    return RetrainingDecision(note=note, labels_digest="abc")


def test_an_offer_stays_until_it_is_withdrawn(folder):
    assert offered_models(folder) == []
    offer_model(folder, "../Ada", "a/b", bytes(range(256)), replaces="12345678")
    (offer,) = offered_models(folder)
    assert (offer.person, offer.task, offer.replaces) == ("../Ada", "a/b", "12345678")
    assert offer.content == bytes(range(256))
    withdraw(folder, offer)
    assert offered_models(folder) == []


def test_withdrawing_an_offer_spares_a_newer_one(folder):
    offer_model(folder, None, "arousal", b"old", None)
    (old,) = offered_models(folder)
    offer_model(folder, None, "arousal", b"new", None)
    withdraw(folder, old)
    assert [offer.content for offer in offered_models(folder)] == [b"new"]


def test_forgetting_a_person_in_any_spelling_leaves_the_others(folder):
    for person in ("Ada", "Ben", None):
        store_decision(folder, decision_for(person))
        offer_model(folder, person, "arousal", b"model", None)
    assert last_decision(folder, "ada", "arousal") == decision_for("Ada")
    folder.database.forget(person_id("ADA"))
    assert [note.person for note in retraining_notes(folder)] == [None, "Ben"]
    assert [offer.person for offer in offered_models(folder)] == ["Ben", None]


def test_a_garbled_decision_counts_as_absent(folder):
    store_decision(folder, decision_for("Ada"))
    folder.database.change("UPDATE retraining SET decision = '{}'")
    assert retraining_notes(folder) == []


def test_retrainers_take_turns(folder):
    def second():
        with sole_retrainer(folder):
            return "its turn"

    assert not is_retraining(folder)
    with ThreadPoolExecutor() as other:
        with sole_retrainer(folder):
            waiting = other.submit(second)
            assert is_retraining(folder)
            assert not wait([waiting], timeout=0.05).done
        assert waiting.result() == "its turn"
    assert not is_retraining(folder)
