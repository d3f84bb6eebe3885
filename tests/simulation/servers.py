"""Loopback servers that stand for the outside world, and note all that reaches them."""

import threading
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: Message
    body: str


class Server:
    """A subclass says what it answers. `reader` is the name under which it may read markers."""

    reader = None

    def __init__(self, report):
        self.requests = []
        self._report = report
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()

    def respond(self, request):
        """Gives a status and a body, or None to close the connection without an answer."""
        raise NotImplementedError

    def receive(self, request):
        self._report(request)
        self.requests.append(request)
        return self.respond(request)

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        answer = self.server.owner.receive(Request(self.path, self.headers, body))
        if answer is None:
            return
        status, text = answer
        with suppress(ConnectionError):  # the daemon was killed meanwhile
            self.send_response(status)
            self.send_header("content-length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def do_GET(self):
        self.do_POST()

    def log_message(self, *arguments):
        pass
