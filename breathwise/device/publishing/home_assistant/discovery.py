"""Tells Home Assistant which entities a device has."""

import json
from collections.abc import Iterable
from typing import Any

from breathwise.device.publishing.home_assistant.entities import Entity
from breathwise.device.publishing.home_assistant.spelling import entity_slug
from breathwise.messages.connection import Message
from breathwise.messages.names import unique_slug
from breathwise.messages.reports import Health
from breathwise.messages.topics import DEFAULT_PREFIX, Topics

Component = dict[str, Any]


class Discovery:
    """`announced` maps the components that Home Assistant knows of to their platforms, and is kept so."""

    def __init__(self, prefix: str, topics: Topics, announced: dict[str, str]) -> None:
        self.announced = announced
        self._prefix = prefix
        self._topics = topics
        self._sent: dict[str, Component] = {}

    def messages(self, health: Health, entities: Iterable[Entity]) -> list[Message]:
        """What must be published to bring Home Assistant up to date; mostly nothing."""
        components = {entity.key: self._component(health, entity) for entity in entities}
        if components == self._sent:
            return []
        # A component is removed by sending it with its platform alone, then leaving it out.
        removed = {key: {"platform": name} for key, name in self.announced.items() if key not in components}
        self._sent = components
        self.announced.clear()
        self.announced.update({key: component["platform"] for key, component in components.items()})
        # That step is not retained, since a key may spell the name of someone who has been deleted.
        removal = [self._message(health, components | removed)._replace(retain=False)] if removed else []
        return [*removal, self._message(health, components)]

    def _message(self, health: Health, components: dict[str, Component]) -> Message:
        identifier = self._identifier(health)
        config = {
            "device": {
                "identifiers": [identifier],
                "name": f"Breathwise {health.device}",
                "model": "Breathing radar",
                "sw_version": health.version,
            },
            "origin": {"name": "Breathwise", "sw_version": health.version},
            "availability_topic": self._topics.of(health.device, "availability"),
            "components": components,
        }
        return Message(f"{self._prefix}/device/{identifier}/config", json.dumps(config).encode(), retain=True)

    def _component(self, health: Health, entity: Entity) -> Component:
        entity_id = entity_slug(f"breathwise {health.device} {entity.name}")
        return {
            "platform": entity.platform,
            "name": entity.name,
            "unique_id": f"{self._identifier(health)}_{entity.key}",
            "default_entity_id": f"{entity.platform}.{entity_id}",
            **entity.settings,
        }

    def _identifier(self, health: Health) -> str:
        """The same id under two topic prefixes is two devices."""
        prefix = self._topics.prefix
        name = health.device if prefix == DEFAULT_PREFIX else f"{prefix}/{health.device}"
        return f"breathwise_{unique_slug(name)}"
