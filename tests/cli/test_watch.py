import json
import signal

from tests.dashboard.examples import publish, reading
from tests.support.processes import Background, breathwise
from tests.support.subscriber import Subscriber
from tests.support.waiting import PATIENCE_S, wait_until


def test_it_prints_safe_lines_and_outlasts_the_broker(broker, subscriber, start):
    publish(subscriber, "state", reading(rate_bpm=33.3), retain=True)
    watch = start(Background("watch", "--broker", broker.url))
    watch.wait_for_log("connected to")
    publish(subscriber, "state", b"not JSON")
    publish(subscriber, "availability", b"online", "a\u202eb")
    publish(subscriber, "state", reading(person="\x1b]0;title\x07"))
    assert r"desk (\x1b]0;title\x07)  breathing          19.4/min" in watch.first_line()
    assert r"a\u202eb is online" in watch.log

    broker.kill()
    watch.wait_for_log("trying again")
    broker.start()
    wait_until(lambda: watch.log.count("connected to") == 2)
    publish(start(Subscriber(broker)), "state", reading(rate_bpm=12.5))
    wait_until(lambda: "12.5/min" in watch.output)
    watch.process.send_signal(signal.SIGINT)
    assert watch.process.wait(PATIENCE_S) == 0
    assert len(watch.output.splitlines()) == 2


def test_json_gives_the_chosen_devices_readings_whole(broker, subscriber, start):
    watch = start(Background("watch", "--broker", broker.url, "--device", "desk", "--json"))
    watch.wait_for_log("connected to")
    publish(subscriber, "state", reading(device="attic"), "attic")
    publish(subscriber, "state", reading(person="\x9b2J"))
    assert json.loads(watch.first_line()) == reading(person="\x9b2J")
    assert watch.first_line().isprintable()


def test_a_broker_that_is_not_there_is_explained(broker):
    broker.kill()
    assert "cannot connect" in breathwise("watch", "--broker", broker.url, status=2).stderr
