"""The uplink against brokers that refuse, drop, limit or hang up: Mosquitto, behind a proxy where needed."""

import time

import pytest

from breathwise.device.publishing import delivery, refusals
from breathwise.device.publishing import uplink as uplink_module
from breathwise.device.publishing.delivery import BacklogPace
from breathwise.messages.connection import Connection, Message
from breathwise.messages.reports import Ack
from tests.support.broker import (
    SECURITY_PLUGIN,
    Broker,
    GuardedBroker,
    needs_mosquitto,
    refusing_subscription,
)
from tests.support.proxy import AcknowledgingAll, HangingUp, OnlyMqtt311, Proxy, RefusingLate
from tests.support.subscriber import Subscriber
from tests.support.uplink import HEALTH, Device, fill_outbox, seqs_up_to
from tests.support.waiting import wait_until

pytestmark = needs_mosquitto
READING = "breathwise/desk/reading"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(uplink_module, "TICK_S", 0.1)
    monkeypatch.setattr(refusals, "LAST_RETRY_S", 0.5)


def test_refused_readings_are_named_kept_and_delivered_in_order_once_allowed(tmp_path, start, caplog):
    broker = GuardedBroker(tmp_path)
    broker.deny(READING)
    subscriber = start(Subscriber(start(broker)))
    with Device(tmp_path, broker) as device:
        device.await_count("broker_connections", 1)
        device.measure(30)
        cause = device.await_problem("readings_refused")
        assert "breathwise/desk/reading (Not authorized)" in cause and "access list" in cause
        subscriber.wait_for("state", lambda state: state["seq"] == 30)
    assert cause in caplog.text
    device = start(Device(tmp_path, broker))
    device.await_problem("readings_refused")
    assert device.counters()["readings_waiting"] == 30
    broker.deny()
    assert seqs_up_to(subscriber, 30) == list(range(1, 31))
    device.await_no_problem()
    assert device.counters()["readings_dropped"] == 0


def test_no_reading_can_overtake_one_that_the_broker_may_refuse(tmp_path, start):
    fill_outbox(tmp_path, 5)
    broker, sent = GuardedBroker(tmp_path), []
    broker.deny(READING)
    proxy = start(Proxy(start(broker)))
    forward = proxy.to_broker
    proxy.to_broker = lambda first_byte, body: sent.append(body) or forward(first_byte, body)
    start(Device(tmp_path, proxy))
    wait_until(lambda: sum(b'"seq"' in body for body in sent) >= 3)
    assert all(b'"seq":1,' in body for body in sent if b'"seq"' in body)


def test_a_reading_that_is_refused_after_a_later_one_was_taken_is_sent_again(
    tmp_path, broker, subscriber, start
):
    fill_outbox(tmp_path, 30)
    device = start(Device(tmp_path, start(RefusingLate(broker, b'"seq":5,'))))
    device.await_count("readings_waiting", 0)
    seqs = seqs_up_to(subscriber, 30)
    assert sorted(seqs) == list(range(1, 31)) and seqs.index(5) > seqs.index(6)
    assert device.counters()["readings_dropped"] == 0


@pytest.mark.parametrize("behaviour", [AcknowledgingAll, OnlyMqtt311])
def test_readings_that_are_acknowledged_and_dropped_are_named_and_kept(
    tmp_path, start, monkeypatch, behaviour
):
    monkeypatch.setattr(delivery, "ECHO_S", 0.5)
    broker = GuardedBroker(tmp_path)
    broker.deny(READING)
    subscriber = start(Subscriber(start(broker)))
    device = start(Device(tmp_path, start(behaviour(broker))))
    device.send(HEALTH)
    device.measure(30)
    assert "acknowledges them but does not pass them on" in device.await_problem("readings_refused")
    device.await_count("readings_waiting", 30)
    broker.deny()
    assert seqs_up_to(subscriber, 30) == list(range(1, 31))
    device.await_no_problem()
    device.await_count("readings_waiting", 0)


def test_readings_are_kept_where_the_broker_silently_drops_everything(tmp_path, start, monkeypatch):
    monkeypatch.setattr(delivery, "ECHO_S", 0.5)
    broker = GuardedBroker(tmp_path)
    broker.deny("breathwise/desk/#")
    subscriber = start(Subscriber(start(broker)))
    device = start(Device(tmp_path, start(OnlyMqtt311(broker))))
    device.send(HEALTH)
    device.measure(30)
    assert "breathwise/desk/#" in device.await_problem("readings_unconfirmed")
    broker.deny()
    wait_until(lambda: device.measure() or not device.problems())
    device.await_count("readings_waiting", 0)
    assert sorted(seqs_up_to(subscriber, device.n_made)) == list(range(1, device.n_made + 1))


@pytest.mark.parametrize(("confirms", "n_kept"), [(True, 50), (False, 0)])
def test_a_user_that_may_only_write_still_gets_each_reading_through_once(
    tmp_path, start, monkeypatch, confirms, n_kept
):
    monkeypatch.setattr(delivery, "ECHO_S", 0.5)
    (tmp_path / "access").write_text("topic read #\nuser desk\ntopic write #\n")
    broker = start(Broker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path / 'access'}\n"))
    subscriber = start(Subscriber(broker))
    device = start(Device(tmp_path, broker, username="desk", confirm_readings=confirms))
    device.send(HEALTH)
    device.measure(50)
    seqs_up_to(subscriber, 50)
    assert [reading["seq"] for reading in subscriber.heard("reading")] == list(range(1, 51))
    device.await_count("readings_waiting", n_kept)
    assert list(device.problems()) == ["readings_unconfirmed"] * confirms


@pytest.mark.parametrize(
    ("denied", "told"),
    [
        ("discovery", "in the answer"),
        ("discovery", "in a goodbye"),
        ("discovery", "never"),
        ("breathwise/desk/state", "in a goodbye"),
    ],
)
def test_a_broker_that_hangs_up_at_a_refusal_is_not_asked_again_soon(tmp_path, start, denied, told):
    broker = GuardedBroker(tmp_path)
    broker.deny(denied)
    subscriber = start(Subscriber(start(broker)))
    device = start(Device(tmp_path, start(HangingUp(broker, told))))
    device.send(Message("discovery", b"{}", retain=True))
    device.measure()
    wait_until(lambda: "half an hour" in device.problems().get("messages_refused", ""))
    n_connections = device.counters()["broker_connections"] + 1
    for _ in range(15):
        device.send(Message("discovery", b"{}", retain=True))
        device.measure()
        time.sleep(0.1)
    assert seqs_up_to(subscriber, 16) == list(range(1, 17))
    assert subscriber.availability() == "online" and device.counters()["broker_connections"] <= n_connections
    assert list(device.problems()) == ["messages_refused"] and denied in device.problems()["messages_refused"]


def test_what_was_hung_up_on_is_tried_again_in_time(tmp_path, start, monkeypatch):
    monkeypatch.setattr(refusals, "FIRST_COSTLY_RETRY_S", 0.5)
    broker = GuardedBroker(tmp_path)
    broker.deny("discovery")
    subscriber = start(Subscriber(start(broker)))
    device = start(Device(tmp_path, start(HangingUp(broker, "in the answer"))))
    device.send(Message("discovery", b"{}", retain=True))
    device.await_count("broker_connections", 2)
    broker.deny()
    wait_until(lambda: subscriber.payloads["discovery"])
    device.await_no_problem()


@pytest.mark.parametrize(("limit", "n_connections"), [("max_packet_size", 1), ("message_size_limit", 2)])
def test_readings_pass_where_discovery_is_too_large(tmp_path, start, limit, n_connections):
    broker = start(Broker(tmp_path, f"allow_anonymous true\n{limit} 8192\n"))
    subscriber = start(Subscriber(broker))
    device = start(Device(tmp_path, broker))
    device.send(Message("discovery", bytes(11_700), retain=True))
    device.measure(5)
    assert seqs_up_to(subscriber, 5) == [1, 2, 3, 4, 5]
    cause = device.await_problem("messages_refused")
    assert "discovery" in cause and "size" in cause
    assert device.counters()["broker_connections"] == n_connections


def test_an_answer_that_is_too_large_says_so(tmp_path, start):
    broker = start(Broker(tmp_path, "allow_anonymous true\nmax_packet_size 8192\n"))
    subscriber = start(Subscriber(broker))
    device = start(Device(tmp_path, broker))
    device.await_count("broker_connections", 1)
    device.report("ack", Ack(id="a1", ok=True, error=None, result={"rows": "x" * 9000}))
    ack = subscriber.wait_for("ack")
    assert (ack["id"], ack["ok"]) == ("a1", False) and "limit of 8,192 bytes" in ack["error"]


def test_a_subscriber_that_returns_after_the_daemon_gets_a_long_backlog_whole(
    tmp_path, broker, start, monkeypatch
):
    fill_outbox(tmp_path, 1200)
    archive, display = (
        start(Subscriber(broker, persistent=True)),
        start(Subscriber(broker, topics="+/+/state")),
    )
    with archive.away():
        device = start(Device(tmp_path, broker, capacity=2000, n_made=1200))
        wait_until(lambda: device.counters()["readings_waiting"] <= 1200 - delivery.BURST)
        device.measure()
        assert display.wait_for("state")["seq"] == 1201
        time.sleep(0.5)
        assert device.counters()["readings_waiting"] > 1000
    monkeypatch.setattr(delivery, "TRICKLE_PER_S", 2000)
    assert seqs_up_to(archive, 1201) == list(range(1, 1202))


def test_five_backlogs_fit_mosquittos_queue_for_two_minutes_and_then_hurry():
    pace, n_sent_by_s = BacklogPace(), [0]
    pace.begin_grace(0)
    for now_s in range(340):
        pace.spend(allowed := pace.allowance(now_s))
        n_sent_by_s.append(n_sent_by_s[-1] + allowed)
    assert n_sent_by_s[1] == 150 and 5 * n_sent_by_s[126] < 950 and n_sent_by_s[-1] > 10_000


def test_other_refused_messages_are_named_and_then_resent_or_counted(tmp_path, start):
    broker = GuardedBroker(tmp_path)
    denied = [f"breathwise/desk/{leaf}" for leaf in ("event", "health", "state")]
    broker.deny(*denied)
    subscriber = start(Subscriber(start(broker)))
    device = start(Device(tmp_path, broker))
    device.await_count("broker_connections", 1)
    device.send(Message(denied[0], b"1"))
    device.send(Message(denied[1], b"2", retain=True))
    device.measure()
    wait_until(lambda: all(each in device.problems().get("messages_refused", "") for each in denied))
    assert (seqs_up_to(subscriber, 1), device.counters()["messages_dropped"]) == ([1], 1)
    broker.deny()
    assert subscriber.wait_for("health") == 2
    device.send(Message(denied[0], b"3"))
    device.measure()
    device.await_no_problem()


@pytest.mark.parametrize("limit", ["max_packet_size 200", "message_size_limit 200"])
def test_readings_past_the_brokers_size_limit_are_named_and_kept(tmp_path, start, limit):
    device = start(Device(tmp_path, start(Broker(tmp_path, f"allow_anonymous true\n{limit}\n"))))
    device.measure(3)
    wait_until(lambda: "size" in str(device.problems()), device.problems)
    assert device.counters()["readings_waiting"] == 3


@pytest.mark.skipif(not SECURITY_PLUGIN, reason="only this plugin makes Mosquitto refuse a subscription")
def test_a_refused_subscription_is_named_while_readings_flow(tmp_path, start):
    subscriber = start(Subscriber(broker := start(refusing_subscription(tmp_path, "breathwise/desk/cmd/+"))))
    device = start(Device(tmp_path, broker))
    assert "subscription to breathwise/desk/cmd/+;" in device.await_problem("subscription_refused")
    device.measure(2)
    assert seqs_up_to(subscriber, 2) == [1, 2]


@pytest.mark.parametrize(
    "make_broker",
    [
        lambda folder: Broker(folder, only_mqtt_311=True),
        lambda folder: Broker(folder, "allow_anonymous true\nmax_inflight_messages 2\n"),
    ],
    ids=["only MQTT 3.1.1", "a small window"],
)
def test_a_lesser_broker_carries_a_backlog_and_commands(tmp_path, start, make_broker):
    subscriber = start(Subscriber(broker := start(make_broker(tmp_path))))
    fill_outbox(tmp_path, 50)
    device = start(Device(tmp_path, broker))
    assert seqs_up_to(subscriber, 50) == list(range(1, 51))
    subscriber.publish("breathwise/desk/cmd/pause", "{}")
    wait_until(lambda: device.commands)
    assert (device.problems(), device.counters()["broker_connections"]) == ({}, 1)


def test_a_broker_that_was_slow_to_answer_is_still_spoken_to_in_mqtt_5(tmp_path, start, monkeypatch):
    broker, protocols, attempt = GuardedBroker(tmp_path), [], Connection._attempt
    broker.deny(READING)
    start(broker).freeze()

    def thaw_at_the_second(connection, protocol, **options):
        if protocols:
            broker.thaw()
        protocols.append(protocol.name)
        return attempt(connection, protocol, **options)

    monkeypatch.setattr(Connection, "_attempt", thaw_at_the_second)
    device = start(Device(tmp_path, broker))
    device.measure()
    device.await_problem("readings_refused")
    assert protocols == ["MQTTv5", "MQTTv311", "MQTTv5"]


def test_a_connection_that_acknowledges_nothing_is_replaced(
    tmp_path, broker, subscriber, start, monkeypatch, caplog
):
    monkeypatch.setattr(uplink_module, "STALL_S", 1)
    device = start(Device(tmp_path, broker))
    device.await_count("broker_connections", 1)
    broker.freeze()
    device.measure(50)
    wait_until(lambda: "connection was lost" in caplog.text, "the stalled connection to be cut")
    broker.thaw()
    assert seqs_up_to(subscriber, 50) == list(range(1, 51))
    assert device.counters()["broker_connections"] >= 2
