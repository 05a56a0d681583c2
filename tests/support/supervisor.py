"""A stand-in for the API of Home Assistant's Supervisor, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

TOKEN = "the app's token"


@contextmanager
def supervisor(mqtt_service):
    """Yields its URL. With None for the service, no broker app is installed."""

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            is_allowed = self.path == "/services/mqtt" and self.headers["Authorization"] == f"Bearer {TOKEN}"
            self.send_response(403 if not is_allowed else 200 if mqtt_service else 400)
            self.end_headers()
            self.wfile.write(json.dumps({"result": "ok", "data": is_allowed and mqtt_service}).encode())

        def log_message(self, *_):
            """Keeps the requests out of the tests' output."""

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
