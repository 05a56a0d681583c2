"""The uplink against a broker that works."""

import json
import threading

import pytest

from breathwise.device.publishing import uplink as uplink_module
from breathwise.messages.connection import Message
from breathwise.storage.database import person_id
from tests.support.broker import Broker, needs_mosquitto
from tests.support.rig import Rig
from tests.support.subscriber import Subscriber
from tests.support.uplink import HEALTH, Device, open_outbox, seqs_up_to
from tests.support.waiting import wait_until

AVAILABILITY = "breathwise/desk/availability"


def topics_in_order(subscriber):
    arrivals = [(at_s, topic) for topic, times in list(subscriber.arrivals_s.items()) for at_s in times]
    return [topic.rpartition("/")[2] for _, topic in sorted(arrivals)]


def test_online_follows_a_fresh_state_and_what_stands(tmp_path, broker, start):
    subscriber = start(Subscriber(broker))
    subscriber.publish(AVAILABILITY, "online", retain=True)
    device = start(Device(tmp_path, broker))
    wait_until(lambda: subscriber.availability() == "offline", "the last run's word to be withdrawn")
    device.send(Message("breathwise/desk/display", b"{}", qos=0), standing=True)
    device.measure()
    wait_until(lambda: subscriber.availability() == "online")
    assert topics_in_order(subscriber) == [
        *["availability"] * 2,
        "display",
        "reading",
        "state",
        "availability",
    ]
    subscriber.publish("homeassistant/status", "online")
    wait_until(lambda: len(subscriber.payloads[AVAILABILITY]) == 4)
    assert topics_in_order(subscriber)[-3:] == ["display", "state", "availability"]


@pytest.mark.parametrize(
    ("settings", "birth_topic"),
    [
        ({"discovery_prefix": "other"}, "homeassistant/status"),
        ({"discovery_prefix": "other"}, "other/status"),
        ({"birth_topic": "hass/born"}, "hass/born"),
    ],
)
def test_the_birth_message_brings_discovery_again(tmp_path, broker, subscriber, start, settings, birth_topic):
    device = start(Device(tmp_path, broker, **settings))
    device.send(Message("discovery", b"{}", retain=True))
    wait_until(lambda: subscriber.payloads["discovery"])
    subscriber.publish(birth_topic, "online")
    wait_until(lambda: len(subscriber.payloads["discovery"]) == 2)


def test_every_overflow_is_counted(tmp_path, start, monkeypatch):
    monkeypatch.setattr(uplink_module, "MAX_WAITING_EVENTS", 8)
    monkeypatch.setattr(uplink_module, "HANDOVER_S", 0)
    device = Device(tmp_path, Broker(tmp_path), capacity=5)
    device.send(Message("without a connection", b""))
    device.measure(10)
    device.send(Message("without room", b""))
    with device:
        assert "outbox_max_readings" in device.await_problem("outbox_full")
        device.await_count("readings_dropped", 5)
        assert (device.counters()["readings_waiting"], device.counters()["messages_dropped"]) == (5, 2)
    assert open_outbox(tmp_path).n_dropped == 5


def test_a_hung_disk_holds_up_the_loop_once(tmp_path, start, monkeypatch):
    disk_answers, waits = threading.Event(), []
    device = start(Device(tmp_path, Broker(tmp_path)))
    monkeypatch.setattr(device.outbox, "save", lambda _now_s: disk_answers.wait())

    class Handover(threading.Event):
        wait = waits.append

    with monkeypatch.context() as patch:
        patch.setattr(threading, "Event", Handover)
        device.measure(20)
    disk_answers.set()
    device.await_count("readings_waiting", 20)
    assert waits == [uplink_module.HANDOVER_S]


def test_nothing_of_a_person_deleted_in_an_outage_is_ever_published(tmp_path, start):
    broker = Broker(tmp_path)
    device = start(Device(tmp_path, broker))
    device.measure(2, "bob")
    device.measure(3, "Ada")
    device.send(Message("breathwise/desk/display", b"Ada", qos=0), standing=True)
    device.forget(person_id("ada"))
    device.await_count("readings_waiting", 2)
    subscriber = start(Subscriber(start(broker)))
    device.await_count("readings_waiting", 0)
    subscriber.publish("homeassistant/status", "online")
    wait_until(lambda: subscriber.availability() == "online")
    assert "Ada" not in str(subscriber.payloads)


def test_a_step_that_names_what_was_removed_is_not_sent_again(tmp_path, broker, subscriber, start):
    device = start(Device(tmp_path, broker))
    device.send(Message("discovery", b"remove Ada"), Message("discovery", b"rest", retain=True))
    device.measure()
    seqs_up_to(subscriber, 1)
    device.await_count("readings_waiting", 0)
    subscriber.publish("homeassistant/status", "online")
    wait_until(lambda: len(subscriber.payloads["discovery"]) >= 3)
    assert subscriber.payloads["discovery"] == [b"remove Ada", b"rest", b"rest"]


@needs_mosquitto
def test_two_daemons_with_one_id_both_say_so_and_both_hear_commands(tmp_path, broker, subscriber, start):
    def twin(name):
        health = Rig(tmp_path / name).health
        device = Device(tmp_path / name, broker)
        device.send(HEALTH._replace(payload=json.dumps(health).encode()))
        return device

    staying = start(twin("a"))
    with twin("b") as leaving:
        for device in (staying, leaving):
            assert "another daemon uses the same device id, 'desk'" in device.await_problem("duplicate_id")
            device.measure()
        subscriber.publish("breathwise/desk/cmd/pause", "{}")
        wait_until(lambda: staying.commands and leaving.commands)
    staying.await_no_problem()
    wait_until(lambda: subscriber.availability() == "online")
