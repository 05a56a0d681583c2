"""The web server: the page, a stream of what it shows, and the commands that it sends."""

import asyncio
import html
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from string import Template
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from breathwise.dashboard.access import HEALTH_PATH, Access
from breathwise.dashboard.buttons import read_press
from breathwise.dashboard.hub import Hub
from breathwise.dashboard.listening import Endpoint
from breathwise.dashboard.view import View
from breathwise.errors import InputError
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.history import AskHistory, History, history_csv
from breathwise.messages.remote import CommandError
from breathwise.messages.retraining import TRAINING_ADVICE
from breathwise.status import Status

STATIC = Path(__file__).with_name("static")
HISTORY_FIELDS = ("since", "until", "by", "person", "unnamed")
MAX_REQUEST_BYTES = 4096
MAX_BROWSERS = 32
# The page takes a few missed heartbeats for a lost server.
HEARTBEAT_S = 1.0
# Long enough for a reading and its diagnostics to travel together, and it caps the updates a second.
GATHERING_S = 0.08
STALLED_BROWSER_S = 10.0
SHUTDOWN_S = 0.1
# The words that the scripts share with the rest of Breathwise.
WORDING = {
    "statuses": {status: {"words": status.words, "advice": status.advice} for status in Status},
    "training_advice": TRAINING_ADVICE,
}


def serve(
    broker: BrokerSettings, endpoint: Endpoint, access: Access, announce: Callable[[str], None]
) -> None:
    """Run until SIGINT or SIGTERM. `announce` gets the page's address once it can be opened."""
    application = Site(Hub(broker), access).application()
    with endpoint.listen() as listener:
        announce(endpoint.url(listener.getsockname()[1]))
        web.run_app(application, sock=listener, print=None, access_log=None, shutdown_timeout=SHUTDOWN_S)


class Site:
    """The routes, each behind the same check of who may use them."""

    def __init__(self, hub: Hub, access: Access) -> None:
        self._hub = hub
        self._access = access
        self._n_browsers = 0

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard], client_max_size=MAX_REQUEST_BYTES)
        application.add_routes(
            [
                web.get("/", self._page),
                web.get(HEALTH_PATH, self._health),
                web.post("/sign-in", self._sign_in),
                web.get("/events", self._events, allow_head=False),
                web.post("/command", self._command),
                web.get("/history.csv", self._history_csv, allow_head=False),
                web.static("/static", STATIC),
            ]
        )
        application.on_response_prepare.append(self._protect)
        application.cleanup_ctx.append(self._run_hub)
        return application

    async def _run_hub(self, _application: web.Application) -> AsyncIterator[None]:
        with self._hub.running():
            yield

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._access.refuse_strangers(request)
        if self._access.admits(request):
            return await handler(request)
        form = _read("sign-in.html").replace("$query", html.escape(_query(request)))
        return web.Response(text=form, status=HTTPStatus.UNAUTHORIZED, content_type="text/html")

    async def _protect(self, _request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(self._access.headers)

    async def _health(self, _request: web.Request) -> web.Response:
        """A lost broker is no failure of the server, and a restart would not bring it back."""
        return web.json_response({"broker_connected": self._hub.is_connected})

    async def _page(self, _request: web.Request) -> web.Response:
        parts = {"history": _read("history.html"), "wording": json.dumps(WORDING)}
        page = Template(_read("index.html")).substitute(parts)
        return web.Response(text=page, content_type="text/html")

    async def _sign_in(self, request: web.Request) -> web.Response:
        try:
            token = str((await request.post()).get("token", ""))
        except (ValueError, LookupError) as error:
            raise web.HTTPBadRequest(text="This is not what the sign-in form sends.") from error
        response = web.Response(status=HTTPStatus.SEE_OTHER)
        is_right = self._access.sign_in(token, request, response)
        # Without the empty fragment, the browser would carry `#wrong-token` along.
        response.headers["Location"] = f"./{_query(request)}#{'' if is_right else 'wrong-token'}"
        return response

    async def _command(self, request: web.Request) -> web.Response:
        # No other site can send this type without asking first, and none gets leave.
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType
        try:
            result = await self._hub.send(*read_press(await request.read()))
        except CommandError as error:
            return web.json_response({"error": error.reason, "is_uncertain": error.is_uncertain})
        except InputError as error:
            return web.json_response({"error": str(error)}, status=HTTPStatus.BAD_REQUEST)
        return web.json_response({"error": None, "result": result})

    async def _history_csv(self, request: web.Request) -> web.Response:
        fields = {key: request.query[key] for key in HISTORY_FIELDS if key in request.query}
        try:
            result = await self._hub.send(request.query.get("device", ""), AskHistory.new(**fields))
            history = History.model_validate(result)
        except (CommandError, ValidationError) as error:
            raise web.HTTPBadGateway(text=f"No history: {error}") from error
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        text = history_csv(history.rows)
        return web.Response(text=text, content_type="text/csv", headers={"Content-Disposition": "attachment"})

    async def _events(self, request: web.Request) -> web.StreamResponse:
        if self._n_browsers >= MAX_BROWSERS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_BROWSERS} browsers are watching already.")
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        self._n_browsers += 1
        try:
            await response.prepare(request)
            await self._keep_informed(response, request.query.get("device", ""), "brief" not in request.query)
        except (ConnectionError, TimeoutError):
            if request.transport is not None:
                request.transport.abort()
        finally:
            self._n_browsers -= 1
        return response

    async def _keep_informed(
        self, response: web.StreamResponse, device: str, wants_diagnostics: bool
    ) -> None:
        view = View(self._hub, device)
        while True:
            news, now_s = self._hub.news, time.monotonic()
            async with asyncio.timeout(STALLED_BROWSER_S):
                await response.write(b"data: %b\n\n" % view.changes(now_s))
            if wants_diagnostics or self._hub.devices.is_coaching(device, now_s):
                self._hub.renew_diagnostics(device, now_s)
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), HEARTBEAT_S)
            await asyncio.sleep(GATHERING_S)


def _read(name: str) -> str:
    return (STATIC / name).read_text("utf-8")


def _query(request: web.Request) -> str:
    """The query says what the page is to show, so it is carried through the sign-in."""
    return f"?{urlencode(request.query)}" if request.query else ""
