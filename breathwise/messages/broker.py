"""How to reach a broker, prove who we are, and find a device's topics there."""

import os
import ssl
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from breathwise.errors import InputError
from breathwise.messages.topics import DEFAULT_PREFIX, TopicPrefix, Topics

PASSWORD_VARIABLE = "BREATHWISE_PASSWORD"
PORT_BY_SCHEME = {"mqtt": 1883, "mqtts": 8883}
URL_FORM = "must look like mqtt://HOST:1883 or, with TLS, mqtts://HOST:8883"


class BrokerSettings(BaseModel):
    """The password comes from `password_file` or the environment, so no process list shows it."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    broker: str = "mqtt://localhost:1883"
    username: str | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    topic_prefix: TopicPrefix = DEFAULT_PREFIX

    @field_validator("broker")
    @classmethod
    def _is_broker_url(cls, url: str) -> str:
        if "@" in url:
            raise ValueError(
                f"keep credentials out of the URL; use username, and password_file or {PASSWORD_VARIABLE}"
            )
        try:
            parts = urlsplit(url)
            has_address = parts.hostname and parts.port != 0
        except ValueError as error:
            raise ValueError(URL_FORM) from error
        if parts.scheme not in PORT_BY_SCHEME or not has_address or parts.path.strip("/"):
            raise ValueError(URL_FORM)
        return url

    @model_validator(mode="after")
    def _credentials_fit(self) -> Self:
        if (self.ca_file or self.cert_file) and not self.uses_tls:
            raise ValueError("ca_file and cert_file need a broker that starts with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.password_file and not self.username:
            raise ValueError("password_file needs username")
        return self

    @property
    def topics(self) -> Topics:
        return Topics(self.topic_prefix)

    @property
    def uses_tls(self) -> bool:
        return urlsplit(self.broker).scheme == "mqtts"

    @property
    def host_and_port(self) -> tuple[str, int]:
        parts = urlsplit(self.broker)
        return parts.hostname or "", parts.port or PORT_BY_SCHEME[parts.scheme]

    def password(self) -> bytes | None:
        if self.password_file is None:
            return os.environb.get(PASSWORD_VARIABLE.encode()) or None
        return self.password_file.read_bytes().rstrip(b"\r\n")

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.uses_tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise InputError(f"ca_file {self.ca_file} is no readable PEM certificate: {error}") from error
        # Python 3.13 turned this on. It refuses the home-made authorities that most brokers have.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self.cert_file:
            try:
                context.load_cert_chain(self.cert_file, self.key_file, password="")
            except OSError as error:
                raise InputError(
                    f"cert_file {self.cert_file} needs a PEM certificate and its unencrypted key: {error}"
                ) from error
        return context
