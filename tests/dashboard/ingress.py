"""A stand-in for Home Assistant's ingress: it frames an app, and forwards from an address of its own."""

import threading
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUPERVISOR = "127.0.0.2"
PATH = "/api/hassio_ingress/Zk3-token"
SIDEBAR = f'<!doctype html><iframe src="{PATH}/" width="1200" height="700"></iframe>'.encode()


class Ingress(ThreadingHTTPServer):
    """Serves the frame at `url`. `strays` are the requests that have left the app's path."""

    def __init__(self, app_port):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.app_port, self.strays = app_port, []
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Forwarder(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith(f"{PATH}/"):
            with suppress(OSError, HTTPException):
                self._forward()
            return
        if self.path not in ("/", "/favicon.ico"):
            self.server.strays.append(self.path)
        self._begin(200, [("Content-Type", "text/html")])
        self.wfile.write(SIDEBAR)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass

    def _forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {**self.headers, "Host": "homeassistant.example:8123", "X-Ingress-Path": PATH}
        with closing(
            HTTPConnection("127.0.0.1", self.server.app_port, source_address=(SUPERVISOR, 0))
        ) as app:
            app.request(self.command, self.path.removeprefix(PATH), body, headers)
            with app.getresponse() as answer:
                self._begin(
                    answer.status, [each for each in answer.getheaders() if each[0] != "Transfer-Encoding"]
                )
                while chunk := answer.read1():
                    self.wfile.write(chunk)

    def _begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
