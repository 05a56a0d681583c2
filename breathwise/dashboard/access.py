"""Who may talk to the server: browsers that come directly, or Home Assistant's ingress alone."""

import hmac
import os
import socket
from collections.abc import Collection, Iterable
from ipaddress import ip_address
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
NOT_FOR_OTHER_SITES = "Other sites may not use this dashboard."
HEALTH_PATH = "/healthz"
# The sign-in page with what it loads, and the health check, which tells nothing of any device.
OPEN_PATHS = ("/sign-in", "/static/css/base.css", "/static/css/sign-in.css", "/static/icon.svg", HEALTH_PATH)


def protective_headers(*, may_be_framed: bool) -> dict[str, str]:
    """Even a page that may be framed may be so only by its own origin, as Home Assistant's is."""
    framers = "'self'" if may_be_framed else "'none'"
    return {
        "Content-Security-Policy": (
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
            f"form-action 'self'; base-uri 'none'; frame-ancestors {framers}; "
            "require-trusted-types-for 'script'"
        ),
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "X-Frame-Options": "SAMEORIGIN" if may_be_framed else "DENY",
        "Cache-Control": "no-store",
    }


def read_token(token_file: Path | None) -> bytes | None:
    token = token_file.read_bytes() if token_file else os.environb.get(TOKEN_VARIABLE.encode())
    if token is None:
        return None
    if len(token.strip()) < MIN_TOKEN_LENGTH:
        raise InputError(f"{token_file or TOKEN_VARIABLE}: the token is too short; {TOKEN_ADVICE}")
    return token.strip()


class DirectAccess:
    """Admits the server's own page, opened by a name of its own, with the token if there is one."""

    headers = protective_headers(may_be_framed=False)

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
        if request.headers.get("Origin", own_origins[0]) not in own_origins:
            raise web.HTTPForbidden(text=NOT_FOR_OTHER_SITES)
        _refuse_other_sites(request)

    def admits(self, request: web.Request) -> bool:
        return request.path in OPEN_PATHS or self._is_pass(request.cookies.get(_cookie_name(request), ""))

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


class IngressAccess:
    """Admits Home Assistant's Supervisor, which has signed the user in, and no other address."""

    headers = protective_headers(may_be_framed=True)

    def __init__(self, supervisor: str) -> None:
        try:
            self._supervisor = ip_address(supervisor)
        except ValueError as error:
            raise InputError(
                f"--ingress-from {supervisor}: write the Supervisor's IP address, such as 172.30.32.2"
            ) from error

    def refuse_strangers(self, request: web.Request) -> None:
        """The connection's own address decides, since anyone can write a header that names another."""
        source = ip_address(request.remote) if request.remote else None
        is_own_health_check = source is not None and source.is_loopback and request.path == HEALTH_PATH
        if source != self._supervisor and not is_own_health_check:
            raise web.HTTPForbidden(text="Open this dashboard from Home Assistant's sidebar.")
        _refuse_other_sites(request)

    def admits(self, _request: web.Request) -> bool:
        return True

    def sign_in(self, _token: str, _request: web.Request, _response: web.Response) -> bool:
        return True


Access = DirectAccess | IngressAccess


def choose_access(
    endpoint: Endpoint, token: bytes | None, allowed_hosts: Collection[str], supervisor: str | None
) -> Access:
    if supervisor is None:
        return DirectAccess(endpoint, token, allowed_hosts)
    if token is not None or allowed_hosts:
        raise InputError(
            "--ingress-from lets Home Assistant alone in, so it takes no token and no --allow-host"
        )
    return IngressAccess(supervisor)


def _refuse_other_sites(request: web.Request) -> None:
    """Browsers send no Origin for an embedded image or script. A link to the page is harmless."""
    comes_from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if comes_from_elsewhere and request.path != "/":
        raise web.HTTPForbidden(text=NOT_FOR_OTHER_SITES)


def _pass_for(token: bytes) -> str:
    """Return what the cookie holds, so that the token itself is stored in no browser."""
    return hmac.new(token, b"breathwise dashboard", "sha256").hexdigest()


def _cookie_name(request: web.Request) -> str:
    """Cookies ignore ports, and two dashboards on one computer must not sign each other out."""
    return f"breathwise-{request.url.port}"


def _host_name(host_and_port: str) -> str:
    """Return the host's name, or "" for anything but HOST or HOST:PORT."""
    try:
        parts = urlsplit(f"//{host_and_port}")
        is_plain = parts.netloc == host_and_port and parts.username is None and parts.port != 0
    except ValueError:
        return ""
    return (parts.hostname or "") if is_plain else ""
