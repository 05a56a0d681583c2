"""Who may talk to the server: its own page, opened by a name of its own, with the token if there is one."""

import hmac
import os
import socket
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from breathwise.dashboard.listening import Endpoint
from breathwise.errors import InputError

TOKEN_VARIABLE = "BREATHWISE_DASHBOARD_TOKEN"
MIN_TOKEN_LENGTH = 16
TOKEN_ADVICE = (
    f"put one of at least {MIN_TOKEN_LENGTH} characters in --token-file or {TOKEN_VARIABLE}, "
    "such as `openssl rand -hex 16` prints"
)
PASS_LIFETIME_S = 30 * 24 * 3600
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

PROTECTIVE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}


def read_token(token_file: Path | None) -> bytes | None:
    token = token_file.read_bytes() if token_file else os.environb.get(TOKEN_VARIABLE.encode())
    if token is None:
        return None
    if len(token.strip()) < MIN_TOKEN_LENGTH:
        raise InputError(f"{token_file or TOKEN_VARIABLE}: the token is too short; {TOKEN_ADVICE}")
    return token.strip()


class Access:
    def __init__(self, endpoint: Endpoint, token: bytes | None, allowed_hosts: Iterable[str]) -> None:
        outside_names = {_host_name(name) for name in allowed_hosts}
        if "" in outside_names:
            raise InputError("--allow-host takes a name alone, such as breathwise.example.org")
        if not endpoint.address.is_loopback:
            own_name = socket.gethostname().lower()
            outside_names |= {own_name, f"{own_name.partition('.')[0]}.local"}
        if outside_names and token is None:
            raise InputError(f"a dashboard that other computers can reach needs a token; {TOKEN_ADVICE}")
        self._names = {*LOOPBACK_NAMES, endpoint.host, *outside_names}
        self._pass = None if token is None else _pass_for(token)

    def refuse_strangers(self, request: web.Request) -> None:
        """Stop other sites, also those that point a name of their own at this computer."""
        host = request.headers.get("Host", "")
        reached_address = request.get_extra_info("sockname", ("localhost",))[0]
        if _host_name(host) not in {reached_address, *self._names}:
            raise web.HTTPForbidden(
                text="This dashboard does not answer to that name. If it should, start it with --allow-host."
            )
        own_origins = (f"http://{host}", f"https://{host}")
        has_foreign_origin = request.headers.get("Origin", own_origins[0]) not in own_origins
        # Browsers send no Origin for an embedded image or script. A link to the page is harmless.
        comes_from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if has_foreign_origin or (comes_from_elsewhere and request.path != "/"):
            raise web.HTTPForbidden(text="Other sites may not use this dashboard.")

    def admits(self, request: web.Request) -> bool:
        return self._is_pass(request.cookies.get(_cookie_name(request), ""))

    def sign_in(self, token: str, request: web.Request, response: web.Response) -> bool:
        """Give the browser its pass, if the token is right."""
        offered = _pass_for(token.strip().encode(errors="replace"))
        if not self._is_pass(offered):
            return False
        response.set_cookie(
            _cookie_name(request),
            offered,
            max_age=PASS_LIFETIME_S,
            httponly=True,
            samesite="Lax",
            secure=request.headers.get("Origin", "").startswith("https:"),
        )
        return True

    def _is_pass(self, offered: str) -> bool:
        return self._pass is None or (offered.isascii() and hmac.compare_digest(offered, self._pass))


def _pass_for(token: bytes) -> str:
    """What the cookie holds, so that the token itself is stored in no browser."""
    return hmac.new(token, b"breathwise dashboard", "sha256").hexdigest()


def _cookie_name(request: web.Request) -> str:
    """Cookies ignore ports, and two dashboards on one computer must not sign each other out."""
    return f"breathwise-{request.url.port}"


def _host_name(host_and_port: str) -> str:
    """Empty for anything but HOST or HOST:PORT."""
    try:
        parts = urlsplit(f"//{host_and_port}")
        is_plain = parts.netloc == host_and_port and parts.username is None and parts.port != 0
    except ValueError:
        return ""
    return (parts.hostname or "") if is_plain else ""
