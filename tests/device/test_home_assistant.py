"""Renders the discovery's templates with Jinja, as Home Assistant does, against a real daemon."""

import json
import re
from datetime import UTC, datetime

from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from tests.support.processes import daemon, emulator
from tests.support.signals import starter_with
from tests.support.waiting import wait_until

CONFIG_TOPIC = "homeassistant/device/breathwise_desk/config"
TASK = "x\"'}} {{ 7*7 }} \\ é"


def render(template, **variables):
    environment = SandboxedEnvironment(undefined=StrictUndefined)
    return environment.from_string(template).render(now=lambda: datetime.now(UTC), **variables)


def newest_config(subscriber):
    return json.loads(wait_until(lambda: subscriber.payloads[CONFIG_TOPIC])[-1])


def test_entities_show_readings_send_commands_and_follow_the_models(tmp_path, broker, subscriber, start):
    (tmp_path / "odd.bwm").write_bytes(starter_with(task=TASK))
    start(emulator(tmp_path / "radar"))
    running = start(daemon(tmp_path / "radar", broker, tmp_path / "data", "--model", tmp_path / "odd.bwm"))
    components = newest_config(subscriber)["components"]
    assert all(re.fullmatch(r"[\w-]+", each["unique_id"], re.ASCII) for each in components.values())
    state_key, rule_key = (
        next(key for key in components if key.startswith(kind)) for kind in ("state_", "rule_")
    )
    assert components[state_key]["name"].endswith("(simulated model)")

    def shown(key, message):
        return render(components[key]["value_template"], value_json=message)

    decided = subscriber.wait_for("state", lambda reading: reading["predictions"][TASK]["rule"])
    assert shown("rate", decided) == str(decided["rate_bpm"])
    assert shown(state_key, decided) in components[state_key]["options"]
    assert shown(rule_key, decided) == decided["predictions"][TASK]["rule"]
    attributes = json.loads(render(components[state_key]["json_attributes_template"], value_json=decided))
    assert attributes == {"rule": shown(rule_key, decided), "decided_by": "rules"}

    def choose(key, value):
        name = components[key]["command_topic"].rpartition("/")[2]
        assert subscriber.raw_command(name, render(components[key]["command_template"], value=value))["ok"]
        assert shown(key, subscriber.heard("health")[-1]) == value

    choose("person", 'O"Hara')
    assert newest_config(subscriber)["components"]["person"]["options"] == ["(nobody)", 'O"Hara']
    for value in ("stressed", "(no label)"):
        choose(state_key.replace("state_", "label_"), value)
    choose("person", "(nobody)")
    choose("pause", "ON")
    paused = subscriber.wait_for("state", lambda reading: reading["status"] == "paused")
    assert [shown(key, paused) for key in ("rate", state_key, rule_key)] == ["None"] * 3
    choose("pause", "OFF")

    n_sent = len(subscriber.payloads[CONFIG_TOPIC])
    subscriber.publish("homeassistant/status", "online")
    wait_until(lambda: len(subscriber.payloads[CONFIG_TOPIC]) > n_sent, "discovery after the birth message")

    running.stop()
    start(daemon(tmp_path / "radar", broker, tmp_path / "data"))
    wait_until(lambda: state_key not in newest_config(subscriber)["components"], "the entity's removal")
    assert json.loads(subscriber.payloads[CONFIG_TOPIC][-2])["components"][state_key] == {
        "platform": "sensor"
    }
