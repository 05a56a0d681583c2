"""A stand-in for the kit's encrypted API, since ESPHome's own `host` server cannot encrypt."""

import base64
import socket
import socketserver
import struct
import threading
from contextlib import suppress

from aioesphomeapi import api_pb2 as api
from aioesphomeapi.core import MESSAGE_TYPE_TO_PROTO
from cryptography.exceptions import InvalidTag
from noise.connection import NoiseConnection

KEY = base64.b64encode(bytes(range(32))).decode()
TYPE_BY_MESSAGE = {message: number for number, message in MESSAGE_TYPE_TO_PROTO.items()}
ENCRYPTED = 1
FRAME_HEADER, MESSAGE_HEADER = struct.Struct(">BH"), struct.Struct(">HH")


class StandInKit(socketserver.ThreadingTCPServer):
    """`holder` is the client that has the radar. Each new one is first sent the `stale` bytes."""

    def __init__(self, proxies=("Radar",), stale=b""):
        super().__init__(("127.0.0.1", 0), _Client)
        self.address = f"esphome://127.0.0.1:{self.server_address[1]}"
        self.proxies, self.stale = proxies, stale
        self.holder = None
        self.commands = self.wire = b""
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def send(self, data):
        self.holder.send(api.SerialProxyDataReceived(instance=self.proxies.index("Radar"), data=data))

    def hang_up(self):
        self.holder.request.shutdown(socket.SHUT_RDWR)


class _Client(socketserver.StreamRequestHandler):
    def handle(self):
        self._sending = threading.Lock()
        with suppress(OSError, struct.error):  # the client has gone
            if self._shake_hands():
                while True:
                    message = self._noise.decrypt(self._read_frame())
                    kind = MESSAGE_TYPE_TO_PROTO[MESSAGE_HEADER.unpack_from(message)[0]]
                    self._answer(kind.FromString(message[MESSAGE_HEADER.size :]))
        if self.server.holder is self:
            self.server.holder = None

    def _shake_hands(self):
        if self.rfile.peek(1)[:1] != bytes([ENCRYPTED]):
            self._write_frame(b"\x01Bad indicator byte")
            return False
        self._read_frame()
        self._write_frame(b"\x01radar-desk\0")
        self._noise = noise = NoiseConnection.from_name(b"Noise_NNpsk0_25519_ChaChaPoly_SHA256")
        noise.set_as_responder()
        noise.set_psks(base64.b64decode(KEY))
        noise.set_prologue(b"NoiseAPIInit\0\0")
        noise.start_handshake()
        try:
            noise.read_message(self._read_frame()[1:])
        except InvalidTag:
            self._write_frame(b"\x01Handshake MAC failure")
            return False
        self._write_frame(b"\0" + noise.write_message())
        return True

    def _answer(self, request):
        kit = self.server
        match request:
            case api.HelloRequest():
                self.send(api.HelloResponse(api_version_major=1, api_version_minor=16, name="radar-desk"))
            case api.DeviceInfoRequest():
                proxies = [api.SerialProxyInfo(name=name) for name in kit.proxies]
                self.send(api.DeviceInfoResponse(name="radar-desk", serial_proxies=proxies))
            case api.SerialProxyRequest():
                status = api.SERIAL_PROXY_STATUS_PORT_IN_USE if kit.holder else api.SERIAL_PROXY_STATUS_OK
                answer = {"instance": request.instance, "type": request.type, "status": status}
                self.send(api.SerialProxyRequestResponse(**answer))
                if not kit.holder:
                    kit.holder = self
                    kit.send(kit.stale)
            case api.SerialProxyWriteRequest():
                kit.commands += request.data

    def send(self, message):
        body = message.SerializeToString()
        header = MESSAGE_HEADER.pack(TYPE_BY_MESSAGE[type(message)], len(body))
        with self._sending:
            self._write_frame(self._noise.encrypt(header + body))

    def _read_frame(self):
        return self.rfile.read(FRAME_HEADER.unpack(self.rfile.read(FRAME_HEADER.size))[1])

    def _write_frame(self, frame):
        self.server.wire += frame
        self.request.sendall(FRAME_HEADER.pack(ENCRYPTED, len(frame)) + frame)
