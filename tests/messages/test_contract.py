import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from jsonschema import Draft202012Validator
from pydantic import ValidationError

from breathwise import InputError
from breathwise.messages import signing
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.fleet import deployment
from breathwise.messages.protocol import load_protocol
from breathwise.messages.schema import SCHEMA_PATH, build_schema
from breathwise.messages.topics import Topics


def test_the_shipped_schema_is_current_and_demands_every_key():
    schema = json.loads(SCHEMA_PATH.read_text())
    assert schema == build_schema(), "run: python -m breathwise.messages.schema"
    Draft202012Validator.check_schema(schema)
    ack = {"schema": 1, "id": "1", "ok": True, "error": None}
    assert Draft202012Validator(schema).is_valid({"ack": ack | {"added_later": 1}})
    del ack["error"]
    assert not Draft202012Validator(schema).is_valid({"ack": ack})


@pytest.mark.parametrize("device", ["a/b", "+", "#", "", "a\nb", "x" * 65])
def test_a_device_name_cannot_reach_other_topics(device):
    with pytest.raises(InputError, match="device"):
        Topics().of(device, "cmd/pause")


@pytest.mark.parametrize("url", ["localhost", "http://host", "mqtt://host:99999", "mqtt://ada:s3cret@host"])
def test_a_wrong_broker_url_is_refused_without_repeating_it(url):
    with pytest.raises(ValidationError) as refusal:
        BrokerSettings(broker=url)
    assert "s3cret" not in str(refusal.value)


def test_a_port_that_is_no_number_gets_an_example():
    with pytest.raises(ValidationError, match="must look like mqtt://HOST:1883"):
        BrokerSettings(broker="mqtt://localhost:PORT")


def test_certificates_on_a_plain_connection_are_refused_rather_than_ignored():
    with pytest.raises(ValidationError, match="mqtts"):
        BrokerSettings(ca_file="ca.pem")


def test_a_signature_covers_the_device_and_every_field(tmp_path):
    key = signing.create_key(tmp_path / "key")
    trusted = [signing.parse_public_text(signing.public_text(signing.load_key(tmp_path / "key")))]
    command = signing.sign(deployment(b"model"), "desk", key)
    assert signing.is_signed_by(command, "desk", trusted)
    assert not signing.is_signed_by(command, "sofa", trusted)
    assert not signing.is_signed_by(command, "desk", [Ed25519PrivateKey.generate().public_key()])
    for field in ("id", "run", "model", "signature"):
        assert not signing.is_signed_by(command.model_copy(update={field: "other"}), "desk", trusted)
    with pytest.raises(InputError, match="exists already"):
        signing.create_key(tmp_path / "key")


def test_the_built_in_protocols_are_those_documented():
    assert sum(block.duration_s for block in load_protocol("calm-stress").blocks) == 12 * 60
    labelled = [block.labels for block in load_protocol("music").blocks if block.labels]
    assert sorted(labels.get("liked", labels["listened"]) for labels in labelled) == [
        *["disliked"] * 3,
        *["liked"] * 3,
        *["silence"] * 2,
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("format = 2", "newer"),
        ("[[blocks]]\nprompt = 'Rest'\nseconds = 5", "blocks.0.seconds: unknown key"),
        ("blocks = ", "not valid"),
    ],
)
def test_a_wrong_protocol_file_names_the_place(tmp_path, text, complaint):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=f"own.toml.*{complaint}"):
        load_protocol(str(tmp_path / "own.toml"))
