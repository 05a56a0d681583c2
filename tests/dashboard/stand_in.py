"""A device that tests dictate: it says what they publish, and answers from a real history at a fixed time."""

import json

from breathwise.messages.history import AskHistory
from breathwise.storage.folder import DataFolder
from breathwise.storage.history.store import read_history
from tests.dashboard.examples import health, publish
from tests.support.subscriber import Subscriber

NO_LABELS = {"labels": [], "logged": [], "is_whole": True}


class StandIn(Subscriber):
    def __init__(self, broker, data_dir, now_s=0, zone="Europe/Berlin", **health_fields):
        self._folder, self._now_s, self._zone, self._health = DataFolder(data_dir), now_s, zone, {}
        self.asked = []
        self.results = {"labels": NO_LABELS, "clock": {"clock_s": 1000.0}}
        super().__init__(
            broker, prepare=lambda client: client.message_callback_add("+/desk/cmd/+", self._answer)
        )
        self.report(**{"problems": {}, "step_s": 3600, **health_fields})
        publish(self, "availability", b"online", retain=True)

    def report(self, **changes):
        self._health |= changes
        publish(self, "health", health(**self._health), retain=True)

    def _answer(self, client, _data, message):
        name, fields = message.topic.rpartition("/")[2], json.loads(message.payload)
        self.asked.append((name, fields))
        result = self.results.get(name, {"summary": f"{name} is done"})
        if name == "history":
            question = AskHistory(**fields, zone=self._zone)
            result = read_history(self._folder, question, self._now_s).model_dump()
        ack = {"id": fields["id"], "ok": True, "error": None, "result": result}
        client.publish("breathwise/desk/ack", json.dumps(ack))

    def all(self, name):
        return [fields for asked, fields in self.asked if asked == name]

    def last(self, name):
        return next((fields for asked, fields in reversed(self.asked) if asked == name), None)
