"""Where the server listens."""

import os
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self
from urllib.parse import urlsplit

from breathwise.errors import InputError


@dataclass(frozen=True)
class Endpoint:
    """A host and port to listen on."""

    host: str
    """As the user typed it."""
    address: IPv4Address | IPv6Address
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        advice = f"--listen {text}: write HOST:PORT, such as 127.0.0.1:8421 or [::1]:8421"
        try:
            parts = urlsplit(f"//{text}")
            host, port = parts.hostname, parts.port
            if not host or port is None or parts.netloc != text:
                raise InputError(advice)
            *_, socket_address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        except ValueError as error:
            raise InputError(advice) from error
        except socket.gaierror as error:
            raise InputError(f"--listen {text}: unknown host; use an address of this computer") from error
        return cls(host, ip_address(socket_address[0]), port)

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if self.address.version == 6 else socket.AF_INET
        try:
            return socket.create_server((str(self.address), self.port), family=family)
        except OSError as error:
            raise InputError(
                f"cannot listen on {self.host}, port {self.port} ({os.strerror(error.errno or 0)}); "
                "choose another with --listen HOST:PORT"
            ) from error

    def url(self, bound_port: int) -> str:
        host = socket.gethostname() if self.address.is_unspecified else self.host
        return f"http://[{host}]:{bound_port}/" if ":" in host else f"http://{host}:{bound_port}/"
