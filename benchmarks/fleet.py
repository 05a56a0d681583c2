"""One `deploy` to 20 running daemons, checked in the readings that each then publishes."""

import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from breathwise.models import load_model
from tests.support.broker import Broker
from tests.support.processes import breathwise, daemon, emulator
from tests.support.subscriber import Subscriber

DEVICES = [f"room-{number:02}" for number in range(1, 21)]


def main():
    with ExitStack() as stack:
        root, start = Path(stack.enter_context(TemporaryDirectory())), stack.enter_context
        broker = start(Broker(root))
        subscriber = start(Subscriber(broker))
        public = breathwise("deploy", "--new-key", root / "key").stdout.strip()
        for device in DEVICES:
            start(emulator(root / f"{device}.radar", speed=1))
            start(
                daemon(
                    root / f"{device}.radar", broker, root / device, "--trusted-key", public, device=device
                )
            )
        for device in DEVICES:
            subscriber.wait_for("reading", device=device)
        started_s = time.monotonic()
        print(breathwise("deploy", "starter", "--all", "--key", root / "key", "--broker", broker.url).stdout)
        print(f"The command took {time.monotonic() - started_s:.1f} s.")
        model_id = load_model("starter").id
        for device in DEVICES:
            reading = subscriber.wait_for("reading", lambda reading: reading["predictions"], device)
            assert reading["predictions"]["arousal"]["model"] == model_id
        print(f"All {len(DEVICES)} publish with model {model_id}.")


if __name__ == "__main__":
    main()
