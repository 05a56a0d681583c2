"""Keep every reading in an SQLite file, and print each change of state. It needs only paho-mqtt.

python archive.py readings.sqlite [HOST [PORT]]
"""

import json
import sqlite3
import sys

from paho.mqtt.client import CallbackAPIVersion, Client

path = sys.argv[1]
host = sys.argv[2] if len(sys.argv) > 2 else "localhost"
port = int(sys.argv[3]) if len(sys.argv) > 3 else 1883

database = sqlite3.connect(path, isolation_level=None)
database.execute("PRAGMA journal_mode = WAL")
database.execute(
    """CREATE TABLE IF NOT EXISTS readings
    (device, run, seq, time, person, status, rate_bpm, level, state, PRIMARY KEY (device, run, seq))"""
)


def on_connect(client, _data, _flags, answer, _properties):
    print(f"{host}: {answer}", file=sys.stderr)
    client.subscribe([("breathwise/+/reading", 1), ("breathwise/+/event", 1)])


def on_reading(_client, _data, message):
    reading = json.loads(message.payload)
    reading["state"] = reading["predictions"].get("arousal", {}).get("steady")
    # A reading may come twice, and the primary key drops the repeat.
    database.execute(
        """INSERT OR IGNORE INTO readings
        VALUES (:device, :run, :seq, :time, :person, :status, :rate_bpm, :level, :state)""",
        reading,
    )


def on_event(_client, _data, message):
    event = json.loads(message.payload)
    print(f"{event['device']} is now {event['label'] or 'unknown'}", flush=True)


# With a fixed id and a session that lasts, the broker keeps what comes while this program is away.
client = Client(CallbackAPIVersion.VERSION2, client_id="breathwise-archive", clean_session=False)
client.on_connect = on_connect
client.message_callback_add("breathwise/+/reading", on_reading)
client.message_callback_add("breathwise/+/event", on_event)
client.connect_async(host, port)
client.loop_forever(retry_first_connection=True)
