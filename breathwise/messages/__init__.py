"""The MQTT contract: the messages a device publishes, as pydantic models, and their JSON Schema."""

from breathwise.messages.reports import Ack, Event, GuideProgress, Health, Reading, TaskPrediction

__all__ = ["Ack", "Event", "GuideProgress", "Health", "Reading", "TaskPrediction"]
