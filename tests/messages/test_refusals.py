import pytest

from breathwise import InputError
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.commands import Pause
from breathwise.messages.remote import Remote
from tests.support.broker import MOSQUITTO, SECURITY_PLUGIN, GuardedBroker, refusing_subscription


@pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")
def test_a_command_that_the_broker_refuses_is_named(tmp_path, start):
    broker = GuardedBroker(tmp_path)
    broker.deny("breathwise/desk/cmd/#")
    remote = start(Remote(BrokerSettings(broker=start(broker).url)))
    with pytest.raises(InputError, match=r"refuses messages on breathwise/desk/cmd/clock \(Not authorized\)"):
        remote.send("desk", Pause.new())


@pytest.mark.skipif(not SECURITY_PLUGIN, reason="only this plugin makes Mosquitto refuse a subscription")
@pytest.mark.parametrize(
    ("leaf", "attempt"),
    [("health", Remote.roll_call), ("ack", lambda remote: remote.send("desk", Pause.new()))],
)
def test_a_subscription_that_the_broker_refuses_is_named(tmp_path, start, leaf, attempt):
    broker = start(refusing_subscription(tmp_path, f"breathwise/+/{leaf}"))
    with pytest.raises(InputError, match=f"refuses the subscription to breathwise/./{leaf};"):
        attempt(start(Remote(BrokerSettings(broker=broker.url))))
