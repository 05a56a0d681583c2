"""Runs in Home Assistant's own Python: `core.py CONFIG_FOLDER BROKER_PORT HTTP_PORT`.

It starts the real core with MQTT, the recorder and automations, and none of the network discovery. Each line
of standard input names a method of `Core`, whose answer is a line of standard output.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import bootstrap, config_entries, loader
from homeassistant.components import recorder
from homeassistant.components.http.config import HTTP_STORAGE_SCHEMA, async_get_and_load_store
from homeassistant.components.network import util as network
from homeassistant.components.recorder import statistics
from homeassistant.components.sensor import recorder as sensor_recorder
from homeassistant.config import async_hass_config_yaml
from homeassistant.core import HomeAssistant, callback
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.helpers import entity_registry, issue_registry
from homeassistant.helpers.json import json_dumps
from homeassistant.helpers.recorder import async_initialize_recorder, session_scope
from homeassistant.setup import async_setup_component
from homeassistant.util import dt

LOOPBACK = "127.0.0.1"
INTEGRATIONS = ("homeassistant", "recorder", "mqtt", "input_boolean", "automation")


class Core:
    def __init__(self, folder):
        self._hass = HomeAssistant(str(folder))
        self._changes = []
        self._events = []
        self._notifications = []

    async def start(self, broker_port, http_port):
        hass = self._hass
        # It would find its own address by aiming a socket at a public one.
        network.async_get_source_ip = lambda _target: LOOPBACK
        loader.async_setup(hass)
        hass.config.skip_pip = True
        config = await async_hass_config_yaml(hass)
        hass.config_entries = config_entries.ConfigEntries(hass, config)
        await bootstrap.async_load_base_functionality(hass)
        await async_process_ha_core_config(hass, config.get("homeassistant", {}))
        http = await async_get_and_load_store(hass)
        await http.async_set_pending(
            HTTP_STORAGE_SCHEMA({"server_host": [LOOPBACK], "server_port": http_port})
        )
        await http.async_promote_pending()
        hass.bus.async_listen("state_changed", self._note_change)
        hass.bus.async_listen("test_action", callback(lambda event: self._events.append(event.data["did"])))
        hass.services.async_register(
            "notify", "phone", callback(lambda call: self._notifications.append(call.data))
        )
        async_initialize_recorder(hass)
        for integration in INTEGRATIONS:
            assert await async_setup_component(hass, integration, config), integration
        await hass.async_start()
        if not hass.config_entries.async_entries("mqtt"):
            await self._add_broker(broker_port)

    async def stop(self):
        await self._hass.async_stop()

    async def states(self):
        return {state.entity_id: state.as_dict() for state in self._hass.states.async_all()}

    async def changes(self):
        return self._changes

    async def actions(self):
        return self._events

    async def registry(self):
        entries = entity_registry.async_get(self._hass).entities.values()
        return {
            entry.unique_id: {"entity_id": entry.entity_id, "is_enabled": not entry.disabled}
            for entry in entries
            if entry.platform == "mqtt"
        }

    async def call(self, action, data):
        await self._hass.services.async_call(*action.split("."), data, blocking=True)

    async def set_state(self, entity_id, state):
        self._hass.states.async_set(entity_id, state)

    async def fire(self, event_type, data):
        self._hass.bus.async_fire(event_type, data)

    async def notifications(self):
        return self._notifications

    async def repairs(self):
        return list(issue_registry.async_get(self._hass).issues)

    async def compile_statistics(self):
        """What the recorder would store of the last five minutes, and what it holds against doing so."""
        hass = self._hass
        await self.flush()

        def compile_now():
            with session_scope(hass=hass, read_only=True) as session:
                now = dt.utcnow()
                start = now - statistics.StatisticsShortTerm.duration
                compiled = sensor_recorder.compile_statistics(hass, session, start, now, {}).platform_stats
            objections = {
                key: [each.type for each in found]
                for key, found in statistics.validate_statistics(hass).items()
            }
            return {each["meta"]["statistic_id"]: each["stat"] for each in compiled}, objections

        return await recorder.get_instance(hass).async_add_executor_job(compile_now)

    async def flush(self):
        await recorder.get_instance(self._hass).async_block_till_done()

    @callback
    def _note_change(self, event):
        if state := event.data["new_state"]:
            self._changes.append((state.entity_id, state.state))

    async def _add_broker(self, port):
        flows = self._hass.config_entries.flow
        form = await flows.async_init("mqtt", context={"source": "user"})
        answers = {
            "broker": LOOPBACK,
            "port": port,
            "other_settings": {"set_ca_cert": "off", "set_client_cert": False},
        }
        outcome = await flows.async_configure(form["flow_id"], answers)
        assert outcome["type"] == "create_entry", outcome


async def serve(folder, broker_port, http_port):
    core = Core(folder)
    await core.start(broker_port, http_port)
    while line := await asyncio.to_thread(sys.stdin.readline):
        method, *arguments = json.loads(line)
        print(json_dumps(await getattr(core, method)(*arguments)), flush=True)
    await core.stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    logging.captureWarnings(True)
    asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
