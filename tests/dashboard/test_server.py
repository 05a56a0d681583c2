import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from aiohttp.test_utils import TestServer as LoopbackServer

from breathwise.dashboard import server
from breathwise.dashboard.access import DirectAccess
from breathwise.dashboard.buttons import read_press
from breathwise.dashboard.hub import MAX_MESSAGE_BYTES, Hub
from breathwise.dashboard.listening import Endpoint
from breathwise.errors import InputError
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.commands import DIAGNOSTICS_LEASE_S, Pause
from tests.dashboard.examples import health, prediction, publish, reading
from tests.dashboard.served import Dashboard
from tests.dashboard.stand_in import StandIn
from tests.support import broker as brokers
from tests.support.subscriber import Subscriber
from tests.support.waiting import PATIENCE_S, wait_until


@pytest.fixture
def dashboard(broker, subscriber, start):
    publish(subscriber, "availability", b"online", retain=True)
    publish(subscriber, "health", health(), retain=True)
    return start(Dashboard(broker))


@pytest.mark.parametrize("program", [brokers.MOSQUITTO, None], ids=["mosquitto", "amqtt"])
def test_readings_reach_the_page_and_its_commands_get_the_devices_answer(
    tmp_path, start, monkeypatch, program
):
    monkeypatch.setattr(brokers, "MOSQUITTO", program)
    broker = start(brokers.Broker(tmp_path))
    device = start(Subscriber(broker))
    publish(device, "health", health(person="Ada"), retain=True)
    publish(device, "availability", b"online", retain=True)
    dashboard = start(Dashboard(broker))

    with dashboard.watch() as wait_for, ThreadPoolExecutor() as pool:
        assert wait_for(lambda view: view["health"])["health"]["person"] == "Ada"
        publish(device, "state", shown := reading(predictions={"arousal": prediction(steady="calm")}))
        assert wait_for(lambda view: view["reading"])["reading"] == shown

        answer = pool.submit(dashboard.press, "label", task="arousal", label="calm")
        publish(
            device,
            "ack",
            {"id": device.wait_for("cmd/clock")["id"], "ok": True, "error": None, "result": {"clock_s": 0}},
        )
        command = device.wait_for("cmd/label", lambda command: command["label"] == "calm")
        publish(device, "ack", {"id": "someone else's", "ok": True, "error": None})
        publish(device, "ack", {"id": command["id"], "ok": False, "error": "the disk is full"})
        assert answer.result() == "the disk is full"
        assert dashboard.press("pause", device="attic") == "there is no such device"
        assert dashboard.stop() == 0
    assert "Traceback" not in dashboard.log


def test_bad_messages_are_passed_over_and_a_late_page_gets_the_recent_past(dashboard, subscriber):
    publish(subscriber, "state", reading(t_s=5, rate_bpm=12))
    for leaf in ("state", "health", "diagnostics", "guide", "ack", "availability"):
        publish(subscriber, leaf, b"\xff{")
    publish(subscriber, "state", reading(t_s=7, person="x" * MAX_MESSAGE_BYTES))
    publish(subscriber, "state", reading(t_s=10, rate_bpm=13, features={"odd": float("inf")}))
    with dashboard.watch() as wait_for:
        view = wait_for(lambda view: view["reading"] and view["reading"]["t_s"] == 10)
        assert view["reading"]["features"] == {"odd": None}
    with dashboard.watch() as wait_for:
        assert [point["rate_bpm"] for point in wait_for(bool)["recent"]] == [12, 13]
    assert "Traceback" not in dashboard.log


def test_a_command_carries_a_deadline_on_the_devices_clock_and_a_late_one_is_not_sent(
    broker, start, tmp_path
):
    device, dashboard = start(StandIn(broker, tmp_path)), start(Dashboard(broker))
    with dashboard.watch() as wait_for:
        given_up_s = wait_for(lambda view: view["health"])["clock_s"]
    assert dashboard.press("pause") is None
    assert 1000 < device.last("pause")["deadline_s"] < 1000 + Pause.patience_s
    assert "came too late" in dashboard.press("resume", deadline_s=given_up_s)
    assert device.last("resume") is None


@pytest.mark.skipif(not brokers.MOSQUITTO, reason="only Mosquitto has access lists")
def test_a_read_only_user_is_told_why_there_is_no_waveform_and_no_command(tmp_path, start):
    (tmp_path / "acl").write_text("topic read #\ntopic write breathwise/desk/availability\n")
    broker = start(brokers.Broker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path / 'acl'}\n"))
    publish(start(Subscriber(broker)), "availability", b"online", retain=True)
    dashboard = start(Dashboard(broker))
    with dashboard.watch() as wait_for:
        reason = wait_for(lambda view: view["diagnostics_error"])["diagnostics_error"]
    assert "the broker refuses messages on breathwise/desk/cmd/diagnostics" in reason
    assert "the broker refuses messages on breathwise/desk/cmd/" in dashboard.press("pause")


def test_browsers_are_limited_and_one_that_leaves_makes_room(dashboard):
    with ExitStack() as browsers:
        for _ in range(server.MAX_BROWSERS):
            assert browsers.enter_context(dashboard.open("/events")).status == 200
        assert dashboard.status("/events") == 503
    wait_until(lambda: dashboard.status("/events") == 200)


def test_diagnostics_are_asked_of_the_watched_device_alone(dashboard, subscriber):
    publish(subscriber, "availability", b"online", "attic")
    with dashboard.watch("desk") as wait_for:
        wait_for(lambda view: len(view["devices"]) == 2)
        subscriber.wait_for("cmd/diagnostics")
    assert not subscriber.heard("cmd/diagnostics", "attic")


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.02)


def test_the_lease_on_diagnostics_is_renewed_in_time_and_no_more_often(broker, subscriber):
    publish(subscriber, "availability", b"online", retain=True)

    async def look_for_a_lease():
        hub = Hub(BrokerSettings(broker=broker.url))
        with hub.running():
            await until(lambda: hub.is_connected and hub.devices.by_name)
            for now_s in range(DIAGNOSTICS_LEASE_S):
                hub.renew_diagnostics("desk", now_s)
            await until(lambda: len(subscriber.heard("cmd/diagnostics")) >= 3)
            await asyncio.sleep(0.2)

    asyncio.run(look_for_a_lease())
    assert len(subscriber.heard("cmd/diagnostics")) == 3


def test_a_browser_that_stops_reading_is_cut_off(broker, monkeypatch):
    monkeypatch.setattr(server, "STALLED_BROWSER_S", 0.2)
    monkeypatch.setattr(server, "HEARTBEAT_S", 0)
    n_bytes_offered = 0

    def bulky_changes(_view, _now_s):
        nonlocal n_bytes_offered
        n_bytes_offered += 2**22
        return b" " * 2**22

    monkeypatch.setattr(server.View, "changes", bulky_changes)

    async def stall():
        access = DirectAccess(Endpoint.parse("127.0.0.1:0"), None, ())
        site = server.Site(Hub(BrokerSettings(broker=broker.url)), access)
        async with LoopbackServer(site.application()) as running:
            _, writer = await asyncio.open_connection(running.host, running.port)
            writer.write(b"GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n")
            await until(lambda: n_bytes_offered and not running.runner.server.connections)
            writer.close()

    asyncio.run(stall())
    assert n_bytes_offered < 2**25


@pytest.mark.parametrize(
    ("command", "fields", "complaint"),
    [
        ("deploy", {}, "only these commands"),
        ("rollback", {"task": "arousal"}, "only these commands"),
        ("../../other/cmd/pause", {}, "only these commands"),
        ("label", {"label": " "}, "^not sent: the label must not be empty$"),
        ("label", {"label": "a\nb"}, "control characters"),
        ("guide", {"protocol": {"name": "x", "blocks": [{"prompt": "x", "duration_s": 1}]}}, "by name"),
    ],
)
def test_the_page_can_send_only_what_it_has_buttons_for(command, fields, complaint):
    with pytest.raises(InputError, match=complaint):
        read_press(json.dumps({"device": "desk", "command": command, "fields": fields}).encode())
