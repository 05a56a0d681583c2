"""Stands before a real Mosquitto, and makes it behave as other brokers are known to."""

import socket
import threading
from contextlib import suppress

CONNECT, PUBLISH, PUBACK, SUBSCRIBE = 1, 3, 4, 8
NOT_AUTHORIZED = 0x87
HANG_UP = b""


def packet(first_byte, body):
    length, header = len(body), bytearray([first_byte])
    while length >= 128:
        header.append(length % 128 + 128)
        length //= 128
    return bytes([*header, length]) + body


def read_packet(stream):
    """Return its first byte and its body. Raises IndexError at the end of the stream."""
    first_byte, length, shift = stream.read(1)[0], 0, 0
    while True:
        digit = stream.read(1)[0]
        length, shift = length + (digit % 128 << shift), shift + 7
        if digit < 128:
            return first_byte, stream.read(length)


def is_refusal(first_byte, body):
    return first_byte >> 4 == PUBACK and len(body) > 2 and body[2] >= 0x80


class Proxy:
    """A behaviour's `to_broker` and `to_client` turn each packet into those that go on in its place."""

    def __init__(self, broker):
        self._broker_port = broker.port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def to_broker(self, first_byte, body):
        return [packet(first_byte, body)]

    def to_client(self, first_byte, body):
        return [packet(first_byte, body)]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, broker = (
                    self._server.accept()[0],
                    socket.create_connection(("127.0.0.1", self._broker_port)),
                )
                for way in ((client, broker, self.to_broker), (broker, client, self.to_client)):
                    way[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=way, daemon=True).start()

    def _pump(self, source, sink, change):
        with source, source.makefile("rb") as stream:
            with suppress(OSError, IndexError):
                while HANG_UP not in (changed := change(*read_packet(stream))):
                    sink.sendall(b"".join(changed))
                sink.sendall(b"".join(changed))
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)


class AcknowledgingAll(Proxy):
    """As NanoMQ does, before it checks its access list."""

    def to_client(self, first_byte, body):
        return [packet(first_byte, body[:2] if is_refusal(first_byte, body) else body)]


class OnlyMqtt311(Proxy):
    """Mosquitto refuses a version that it does not know, as an old broker refuses version 5."""

    def to_broker(self, first_byte, body):
        if first_byte >> 4 == CONNECT and body[6] == 5:
            body = body[:6] + b"\x09" + body[7:]
        return [packet(first_byte, body)]


class HangingUp(Proxy):
    """As HiveMQ does after a refusal: `told` in the acknowledgement, in a goodbye, or not at all."""

    def __init__(self, broker, told):
        super().__init__(broker)
        self._told = told

    def to_client(self, first_byte, body):
        if not is_refusal(first_byte, body):
            return [packet(first_byte, body)]
        goodbye = packet(0xE0, bytes([NOT_AUTHORIZED, 0]))
        last_words = {
            "in the answer": [packet(first_byte, body), goodbye],
            "in a goodbye": [goodbye],
            "never": [],
        }
        return [*last_words[self._told], HANG_UP]


class RefusingLate(Proxy):
    """Refuses the first message that holds `marker`, but only after it has acknowledged the next one."""

    def __init__(self, broker, marker):
        super().__init__(broker)
        self._marker, self._held_number = marker, None

    def to_broker(self, first_byte, body):
        if first_byte >> 4 == PUBLISH and self._marker and self._marker in body:
            topic_end = 2 + int.from_bytes(body[:2])
            self._marker, self._held_number = None, body[topic_end : topic_end + 2]
            return []
        return [packet(first_byte, body)]

    def to_client(self, first_byte, body):
        if first_byte >> 4 == PUBACK and self._held_number and body[:2] > self._held_number:
            refusal, self._held_number = self._held_number + bytes([NOT_AUTHORIZED, 0]), None
            return [packet(first_byte, body), packet(first_byte, refusal)]
        return [packet(first_byte, body)]


class RetainingNothingForWildcards(Proxy):
    """As AWS IoT does. It sets the MQTT 5 option that asks for no retained messages."""

    def to_broker(self, first_byte, body):
        changed, position = bytearray(body), 3
        while first_byte >> 4 == SUBSCRIBE and position < len(body):
            options_at = position + 2 + int.from_bytes(body[position : position + 2])
            if b"+" in body[position + 2 : options_at]:
                changed[options_at] |= 0x20
            position = options_at + 1
        return [packet(first_byte, bytes(changed))]
