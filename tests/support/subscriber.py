"""A plain paho client that keeps what it hears, as a user's program would."""

import json
import threading
import time
import uuid
from collections import defaultdict
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.waiting import PATIENCE_S, wait_until


class Subscriber:
    def __init__(self, broker, *, persistent=False, topics="#", prepare=None):
        self.payloads = defaultdict(list)
        self.arrivals_s = defaultdict(list)
        subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2, uuid.uuid4().hex, clean_session=not persistent)
        self._client.reconnect_delay_set(0.1, 0.5)
        self._client.on_connect = lambda client, *_: client.subscribe(topics, qos=1)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = self._keep
        if prepare:
            prepare(self._client)
        self._client.connect("127.0.0.1", broker.port)
        self._client.loop_start()
        assert subscribed.wait(PATIENCE_S)

    def _keep(self, _client, _data, message):
        self.arrivals_s[message.topic].append(time.monotonic())
        self.payloads[message.topic].append(message.payload)

    def heard(self, leaf, device="desk"):
        return [json.loads(payload) for payload in list(self.payloads[f"breathwise/{device}/{leaf}"])]

    def wait_for(self, leaf, condition=lambda _: True, device="desk", *, fresh=False):
        """The first message that meets the condition; with `fresh`, of those that are yet to come."""
        payloads = self.payloads[f"breathwise/{device}/{leaf}"]
        position = len(payloads) if fresh else 0

        def match():
            nonlocal position
            while position < len(payloads):
                message = json.loads(payloads[position])
                position += 1
                if condition(message):
                    return message
            return None

        return wait_until(match, lambda: f"a message on {leaf}; the last was {payloads[-1:]}")

    def availability(self, device="desk"):
        return b"".join(self.payloads[f"breathwise/{device}/availability"][-1:]).decode()

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE_S)

    def command(self, name, device="desk", **fields):
        """Send a command and return its acknowledgement."""
        fields = {"id": uuid.uuid4().hex, **fields}
        return self.raw_command(name, json.dumps(fields), device)

    def raw_command(self, name, payload, device="desk"):
        n_before = len(self.heard("ack", device))
        self.publish(f"breathwise/{device}/cmd/{name}", payload)
        return wait_until(lambda: self.heard("ack", device)[n_before:], f"an answer to {name}")[0]

    @contextmanager
    def away(self):
        self.__exit__()
        yield
        self._client.reconnect()
        self._client.loop_start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
