"""A loopback server that receives Google's redirect, for a command that runs on the browser's machine."""

import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.accounts.model import not_signed_in
from nervous.sdk.messages import msg


class CallbackServer(HTTPServer):
    timeout = 1

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.callback_url: str | None = None

    def wait(self) -> str:
        deadline = time.monotonic() + limits.SIGN_IN_SECONDS
        while self.callback_url is None:
            if time.monotonic() > deadline:
                raise not_signed_in(msg("The browser didn't come back from Google."))
            self.handle_request()
        return self.callback_url


class _Handler(BaseHTTPRequestHandler):
    server: CallbackServer
    timeout = 2  # browsers open spare connections and leave them silent

    def do_GET(self) -> None:
        if "state=" not in self.path:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self.server.callback_url = self.path
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(b"You can close this tab and go back to the terminal.")

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, because the request's path holds the authorization code."""
