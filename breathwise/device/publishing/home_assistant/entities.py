"""Every entity of a device, from its health.

A template that fails, or gives what is no option, leaves the old value standing. So each lookup has a
default, and each choice is checked: a message may reach Home Assistant before its discovery does.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from breathwise.device.publishing.home_assistant.display import DISPLAY_LEAF
from breathwise.device.publishing.home_assistant.spelling import literal, template
from breathwise.messages import commands
from breathwise.messages.names import person_entity_key, unique_slug
from breathwise.messages.reports import Health
from breathwise.messages.topics import COMMAND_PREFIX, Topics
from breathwise.status import Activity, Status

# Not "none", which Home Assistant reads as an unknown state.
NOBODY = "(nobody)"
NO_LABEL = "(no label)"
UNKNOWN_EVENT = "unknown"
MAX_STATE_LENGTH = 255
EXPIRY_STEPS = 6
COMMAND_ID_PREFIX = "ha-"
MODULE_KEY = "module_distance"

DIAGNOSTIC = {"entity_category": "diagnostic"}
CONFIG = {"entity_category": "config"}
MEASUREMENT = {"state_class": "measurement"}
BREATHS = {"unit_of_measurement": "breaths/min", "suggested_display_precision": 1, "icon": "mdi:lungs"}


class Entity(NamedTuple):
    key: str
    """The end of its `unique_id`, and so never to be changed."""
    platform: str
    name: str
    """Gives its entity id too. `settings` may name it otherwise."""
    settings: dict[str, Any]


@dataclass(frozen=True)
class Entities:
    health: Health
    topics: Topics
    has_module: bool
    has_history: bool

    def __iter__(self) -> Iterator[Entity]:
        yield from self._breathing()
        yield from self._module() if self.has_module else ()
        yield from self._today() if self.has_history else ()
        for task, classes in self._classes().items():
            yield from self._task(task, classes)
        yield from self._controls()
        yield from self._labelling() if self.health.logging != "off" else ()
        yield from self._health()

    def _breathing(self) -> Iterator[Entity]:
        yield self._measured("rate", "Breathing rate", "value_json.rate_bpm", **BREATHS, **MEASUREMENT)
        yield self._measured(
            "status", "Status", "value_json.status", device_class="enum", options=list(Status)
        )
        yield self._measured("level", "Level", "value_json.level", icon="mdi:gauge", **MEASUREMENT)
        yield self._measured(
            "activity", "Activity", "value_json.activity", device_class="enum", options=list(Activity)
        )
        yield self._measured("quality", "Signal quality", "value_json.quality", **DIAGNOSTIC, **MEASUREMENT)
        present = "none if value_json.present is none else 'ON' if value_json.present else 'OFF'"
        presence = self._measured("presence", "Presence", present, device_class="occupancy")
        yield presence._replace(platform="binary_sensor")

    def _module(self) -> Iterator[Entity]:
        distance = {"device_class": "distance", "unit_of_measurement": "cm", "suggested_display_precision": 0}
        heart = {"unit_of_measurement": "bpm", "suggested_display_precision": 0, "icon": "mdi:heart-pulse"}
        for key, name, field, settings in (
            (MODULE_KEY, "Module distance", "distance_cm", distance),
            ("module_heart_rate", "Module heart rate", "heart_rate_bpm", heart | MEASUREMENT),
            (
                "module_rate",
                "Module breathing rate",
                "breath_rate_bpm",
                BREATHS | {"enabled_by_default": False},
            ),
        ):
            yield self._measured(key, name, f"value_json.module.{field}", **settings)

    def _today(self) -> Iterator[Entity]:
        yield self._minutes("today_measured", "Measured today", "measured_s")
        yield self._resting("resting_rate", "Resting rate", "resting_bpm")
        for person in self.health.people if len(self.health.people) > 1 else ():
            key = person_entity_key(person)
            yield self._resting(key, f"Resting rate of {person}", f"resting_bpm_of.get({literal(person)})")

    def _task(self, task: str, classes: list[str]) -> Iterator[Entity]:
        slug, title = unique_slug(task), task[:1].upper() + task[1:]
        shown = f"value_json.predictions.get({literal(task)}, {{}})"
        steady, rule, decided_by = (f"{shown}.get('{field}')" for field in ("steady", "rule", "decided_by"))
        entities = [
            self._measured(
                f"state_{slug}",
                title,
                f"{steady} if {steady} in {literal(classes)} else none",
                device_class="enum",
                options=classes,
                json_attributes_topic=self._topic(DISPLAY_LEAF),
                json_attributes_template=template(f"dict(rule={rule}, decided_by={decided_by}) | tojson"),
            ),
            self._measured(
                f"rule_{slug}", f"{title} rule", f"{rule}[:{MAX_STATE_LENGTH}] if {rule} else {decided_by}"
            ),
            self._event(f"event_{slug}", f"{title} changed", task, classes),
        ]
        for label in classes if self.has_history else ():
            seconds = f"states.get({literal(task)}, {{}}).get({literal(label)}, 0)"
            entities.append(
                self._minutes(f"today_{unique_slug(f'{task}/{label}')}", f"{title} {label} today", seconds)
            )
        model = self.health.models.get(task)
        for entity in entities:
            if model and model.trained_on == "simulated":
                entity.settings["name"] = f"{entity.name} (simulated model)"
            yield entity

    def _controls(self) -> Iterator[Entity]:
        yield self._select(
            "person", "Person", commands.SetPerson, "person", [NOBODY, *self.health.people], "person"
        )
        paused = self._reads("health", "'ON' if value_json.paused else 'OFF'")
        yield Entity("pause", "switch", "Pause", paused | self._sends(commands.Pause, "paused=value == 'ON'"))
        yield self._button("baseline", "Mark baseline", commands.MarkBaseline, icon="mdi:meditation")
        yield self._button("undo", "Undo label", commands.Undo, name="Undo", icon="mdi:undo")
        yield self._button("breathe", "Breathe", commands.Breathe, icon="mdi:weather-windy")
        yield self._button("check", "Check set-up", commands.CheckSetUp, icon="mdi:radar", **CONFIG)
        yield self._button(
            "stop_guide", "Stop guided recording", commands.Guide, "protocol=none", icon="mdi:stop"
        )
        yield self._text("guide", "Guided recording", "value_json.guide", icon="mdi:script-text")
        yield self._text("answer", "Last answer", "value_json.answer", icon="mdi:message-reply-text")

    def _labelling(self) -> Iterator[Entity]:
        for task, labels in self.health.label_choices.items():
            key, name = f"label_{unique_slug(task)}", f"Label for {task}"
            current, fields = f"labels.get({literal(task)})", f"task={literal(task)}, label"
            yield self._select(key, name, commands.SetLabel, current, [NO_LABEL, *labels], fields)
        for task, classes in self._classes().items():
            yield from self._corrections(task, classes)
        for protocol in self.health.protocols:
            key, name = f"guide_{unique_slug(protocol)}", f"Start guided recording {protocol}"
            yield self._button(key, name, commands.Guide, f"protocol={literal(protocol)}", icon="mdi:play")
        if self.health.retrainer != "missing":
            yield self._button("retrain", "Retrain", commands.Retrain, icon="mdi:school", **CONFIG)

    def _corrections(self, task: str, classes: list[str]) -> Iterator[Entity]:
        """Of more than two classes, "wrong" does not say which was right."""
        title, about = task[:1].upper() + task[1:], f"task={literal(task)}"
        choices = {
            f"{task}/{label}": (f"really {label}", f"{about}, label={literal(label)}") for label in classes
        }
        for key, (verdict, fields) in (choices if len(classes) > 2 else {task: ("wrong", about)}).items():
            name = f"{title} was {verdict}"
            yield self._button(
                f"wrong_{unique_slug(key)}", name, commands.MarkWrong, fields, icon="mdi:thumb-down"
            )

    def _health(self) -> Iterator[Entity]:
        problem = self._reads("health", "'ON' if value_json.get('problems') else 'OFF'") | {
            "device_class": "problem",
            "json_attributes_topic": self._topic("health"),
            "json_attributes_template": template("value_json.get('problems', {}) | tojson"),
        }
        yield Entity("problem", "binary_sensor", "Problem", problem | DIAGNOSTIC)
        figures = [
            ("radar", "Radar", "value_json.sensor.get('condition')", "mdi:radar"),
            ("logging", "Session logging", "value_json.logging", "mdi:database"),
        ]
        for task in self._classes():
            model = f"value_json.models.get({literal(task)}, {{}}).get('id')"
            figures.append((f"model_{unique_slug(task)}", f"Model for {task}", model, "mdi:head-cog"))
        for key, name, expression, icon in figures:
            yield Entity(key, "sensor", name, self._reads("health", expression) | DIAGNOSTIC | {"icon": icon})

    def _classes(self) -> dict[str, list[str]]:
        """Of everyone's models, so that no entity comes or goes with the person."""
        health = self.health
        classes: dict[str, list[str]] = {}
        for models in (health.general_models, *health.people_models.values(), health.models):
            for task, model in models.items():
                classes[task] = list(dict.fromkeys([*classes.get(task, []), *model.classes]))
        return classes

    def _measured(self, key: str, name: str, expression: str, **settings: object) -> Entity:
        expiry = {"expire_after": max(round(EXPIRY_STEPS * self.health.step_s), 10)}
        return Entity(key, "sensor", name, self._reads(DISPLAY_LEAF, expression) | expiry | settings)

    def _text(self, key: str, name: str, text: str, **settings: object) -> Entity:
        shown = self._reads(DISPLAY_LEAF, f"{text}[:{MAX_STATE_LENGTH}] if {text} else none")
        return Entity(key, "sensor", name, shown | settings)

    def _minutes(self, key: str, name: str, seconds: str) -> Entity:
        minutes = f"(value_json.today.{seconds} / 60) | round(1) if value_json.today else none"
        settings = {
            "device_class": "duration",
            "unit_of_measurement": "min",
            "suggested_display_precision": 0,
            # Not `total_increasing`, which would count the day twice once a person's share is deleted.
            "state_class": "total",
            "last_reset_value_template": template("value_json.today.since if value_json.today else ''"),
        }
        return Entity(key, "sensor", name, self._reads(DISPLAY_LEAF, minutes) | settings)

    def _resting(self, key: str, name: str, rate: str) -> Entity:
        shown = self._reads(DISPLAY_LEAF, f"value_json.today.{rate} if value_json.today else none")
        return Entity(key, "sensor", name, shown | BREATHS | MEASUREMENT)

    def _event(self, key: str, name: str, task: str, classes: list[str]) -> Entity:
        activities = [activity for activity in Activity if activity != Activity.QUIET]
        kinds = list(dict.fromkeys([*classes, *activities, UNKNOWN_EVENT]))
        kind = f"(value_json.label or value_json.get('activity') or '{UNKNOWN_EVENT}')"
        change = f"dict(event_type={kind}, previous=value_json.previous, person=value_json.person) | tojson"
        is_ours = f"value_json.task == {literal(task)} and {kind} in {literal(kinds)}"
        settings = self._reads("event", f"{change} if {is_ours} else ''") | {"event_types": kinds, "qos": 1}
        return Entity(key, "event", name, settings)

    def _select(
        self,
        key: str,
        name: str,
        command: type[commands.Command],
        current: str,
        options: list[str],
        field: str,
    ) -> Entity:
        """The first option stands for null."""
        chosen = f"(value_json.{current} or {literal(options[0])})"
        shown = self._reads(DISPLAY_LEAF, f"{chosen} if {chosen} in {literal(options)} else none")
        sent = self._sends(command, f"{field}=none if value == {literal(options[0])} else value")
        return Entity(key, "select", name, shown | sent | {"options": options})

    def _button(
        self, key: str, name: str, command: type[commands.Command], fields: str = "", /, **settings: object
    ) -> Entity:
        return Entity(key, "button", name, self._sends(command, fields) | settings)

    def _reads(self, leaf: str, expression: str) -> dict[str, Any]:
        return {"state_topic": self._topic(leaf), "value_template": template(expression)}

    def _sends(self, command: type[commands.Command], fields: str) -> dict[str, Any]:
        return {
            "command_topic": self._topic(COMMAND_PREFIX + command.name),
            "command_template": template(
                f"dict(id='{COMMAND_ID_PREFIX}' ~ now().timestamp(), {fields}) | tojson"
            ),
            "qos": 1,
        }

    def _topic(self, leaf: str) -> str:
        return self.topics.of(self.health.device, leaf)
