"""An MQTT broker on loopback that needs nothing installed: `python -m breathwise.demo.broker PORT`."""

import asyncio
import logging
import sys

from amqtt.broker import Broker


async def serve(port: int) -> None:
    listeners = {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}}
    plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    await Broker({"listeners": listeners, "plugins": plugins}).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    # amqtt complains of each probe of its port.
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    asyncio.run(serve(int(sys.argv[1])))
