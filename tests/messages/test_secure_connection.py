import ipaddress
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from breathwise import InputError
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.remote import Remote
from tests.support.broker import Broker, needs_mosquitto
from tests.support.uplink import Device
from tests.support.waiting import wait_until

pytestmark = needs_mosquitto


def self_signed(path, address="127.0.0.1"):
    """One PEM file with a certificate and its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, path.stem)])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


def connects(**settings):
    with Remote(BrokerSettings(**settings)) as remote:
        return remote.link is not None


def test_a_wrong_password_is_named_and_never_logged(tmp_path, start, monkeypatch, caplog):
    users = tmp_path / "users"
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "ada", "right-s3cret"], check=True)
    broker = start(Broker(tmp_path, f"password_file {users}\n"))
    monkeypatch.setenv("BREATHWISE_PASSWORD", "wrong-s3cret")
    with Device(tmp_path, broker, username="ada"):
        wait_until(lambda: "refused the username or password" in caplog.text)
    assert "s3cret" not in caplog.text

    (tmp_path / "password").write_text("right-s3cret\r\n")
    assert connects(broker=broker.url, username="ada", password_file=tmp_path / "password")


def test_tls_verifies_the_broker_and_presents_a_client_certificate(tmp_path, start):
    server, client = self_signed(tmp_path / "server.pem"), self_signed(tmp_path / "client.pem")
    tls = f"allow_anonymous true\ncertfile {server}\nkeyfile {server}\n"
    tls += f"cafile {client}\nrequire_certificate true\n"
    url = start(Broker(tmp_path, tls)).url.replace("mqtt:", "mqtts:")
    assert connects(broker=url, ca_file=server, cert_file=client)
    with pytest.raises(InputError, match="certificate is not trusted"):
        connects(broker=url, cert_file=client)
    with pytest.raises(InputError, match="client certificate"):
        connects(broker=url, ca_file=server)


def test_a_trusted_certificate_for_another_host_is_refused(tmp_path, start):
    server = self_signed(tmp_path / "server.pem", address="127.0.0.2")
    broker = start(Broker(tmp_path, f"allow_anonymous true\ncertfile {server}\nkeyfile {server}\n"))
    with pytest.raises(InputError, match=r"not trusted.*mismatch"):
        connects(broker=broker.url.replace("mqtt:", "mqtts:"), ca_file=server)
