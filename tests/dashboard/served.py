"""The real `breathwise dashboard` on loopback, and plain HTTP requests to it."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.support.processes import Background
from tests.support.waiting import PATIENCE_S, wait_until

TOKEN = "correct horse battery staple"
PAUSE = '{"device": "desk", "command": "pause", "fields": {}}'
REQUESTS = [("/", None), ("/static/js/main.js", None), ("/events", None), ("/command", PAUSE)]


class Dashboard(Background):
    def __init__(self, broker, *flags, **options):
        super().__init__("dashboard", "--broker", broker.url, "--listen", "127.0.0.1:0", *flags, **options)

    def __enter__(self):
        self.url = self.first_line()
        self.port = urlsplit(self.url).port
        self.wait_for_log("connected to")
        return self

    @contextmanager
    def open(self, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            with connection.getresponse() as response:
                yield response

    def status(self, path, body=None, headers=None):
        with self.open(path, body, {"Content-Type": "application/json", **(headers or {})}) as response:
            return response.status

    def statuses(self, headers):
        """How a request of each kind is answered."""
        return {self.status(path, body, headers) for path, body in REQUESTS}

    def press(self, command, device="desk", deadline_s=1e12, **fields):
        """The error that the page would show, or None."""
        body = json.dumps({"device": device, "command": command, "fields": fields, "deadline_s": deadline_s})
        with self.open("/command", body, {"Content-Type": "application/json"}) as response:
            return json.load(response)["error"]

    @contextmanager
    def watch(self, device="desk"):
        """Gives a function that reads the stream until the view meets a condition."""
        view = {}

        def wait_for(condition):
            def update():
                view.update(json.loads(response.readline().removeprefix(b"data: ")))
                response.readline()
                return condition(view)

            wait_until(update, lambda: f"another view than {view}")
            return view

        with self.open(f"/events?device={device}") as response:
            yield wait_for
