"""A daemon that is set up by variables alone, under a prefix of its owner's and with its folder's id."""

import os
import re

from click.testing import CliRunner

from breathwise.cli import main
from tests.support.processes import Background
from tests.support.waiting import wait_until


def test_the_daemon_and_its_clients_meet_under_a_prefix(tmp_path, broker, subscriber, start):
    shared = {"BREATHWISE_BROKER": broker.url, "BREATHWISE_TOPIC_PREFIX": "home/first floor/air"}
    own = {"BREATHWISE_PORT": str(tmp_path / "radar"), "BREATHWISE_DATA_DIR": str(tmp_path / "data")}
    start(Background("run", env=os.environ | shared | own | {"BREATHWISE_WAIT_FOR_PORT": "yes"}))

    def topics(ending):
        return [topic for topic in list(subscriber.payloads) if topic.endswith(ending)]

    (availability,) = wait_until(lambda: topics("/availability"))
    root = availability.removesuffix("availability")
    assert re.fullmatch("home/first floor/air/radar-[0-9a-f]{6}/", root)
    chosen = CliRunner().invoke(main, ["label", "--person", "Ada"], env=shared)
    assert chosen.exit_code == 0 and "Ada" in chosen.stdout, chosen.output

    (discovery,) = topics("/config")
    announced = re.findall(r'topic": ?"([^"]+)"', subscriber.payloads[discovery][-1].decode())
    assert announced and all(topic.startswith(root) for topic in {*announced, *topics("")} - {discovery})
