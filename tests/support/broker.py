"""A real broker on loopback: Mosquitto where it is installed, else amqtt."""

import getpass
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import free_port, is_listening, wait_until

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")
SECURITY_PLUGIN = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"), None)
# What docs/mqtt.md asks of a broker that must lose nothing.
DURABLE = "persistence true\nautosave_on_changes true\nautosave_interval 1\nmax_queued_messages 200000\n"
TRUSTED_USER = "trusted"
OPEN_ACCESS = f"topic readwrite #\nuser {TRUSTED_USER}\ntopic readwrite #\n"


class Broker:
    def __init__(self, folder, settings="allow_anonymous true\n", *, only_mqtt_311=False):
        self._is_mosquitto = MOSQUITTO and not only_mqtt_311
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\npersistence_location {folder}/\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{settings}"
        )
        self._process = None

    def start(self):
        amqtt = [sys.executable, "-m", "breathwise.demo.broker", str(self.port)]
        command = [MOSQUITTO, "-c", self._config] if self._is_mosquitto else amqtt
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), "the broker to listen")
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def reload(self):
        self._process.send_signal(signal.SIGHUP)

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class GuardedBroker(Broker):
    """Mosquitto with an access list that can change while it runs."""

    def __init__(self, folder, settings=""):
        self._access_list = folder / "access-list"
        super().__init__(folder, f"allow_anonymous true\nacl_file {self._access_list}\n{settings}")
        self.deny()

    def deny(self, *topics):
        """These and no others, to all but TRUSTED_USER. A running broker takes that up in a moment."""
        draft = self._access_list.with_suffix(".draft")
        draft.write_text("".join(f"topic deny {each}\n" for each in topics) + OPEN_ACCESS)
        draft.replace(self._access_list)
        if self._process:
            self.reload()


def refusing_subscription(folder, topic_filter):
    """With an `acl_file`, Mosquitto grants every subscription, and then withholds the messages."""
    denial = {"acltype": "subscribeLiteral", "topic": topic_filter, "allow": False}
    security = {
        "defaultACLAccess": dict.fromkeys(("publishClientSend", "publishClientReceive", "subscribe"), True),
        "roles": [{"rolename": "deaf", "acls": [denial]}],
        "groups": [{"groupname": "all", "roles": [{"rolename": "deaf"}]}],
        "anonymousGroup": "all",
    }
    (path := folder / "security.json").write_text(json.dumps(security))
    return Broker(folder, f"allow_anonymous true\nplugin {SECURITY_PLUGIN}\nplugin_opt_config_file {path}\n")
