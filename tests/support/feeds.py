import hashlib
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

from tests.support.ics import calendar
from tests.support.serving import Serving

SECRET = "private-5f0c1d9e7ab34c62"


class FeedServer(Serving):
    """A calendar feed on loopback. `misbehave` takes over the answer."""

    def __init__(self, authority_file=None):
        self.body, self.misbehave, self.requests = calendar(), None, []
        self.posted = []
        self.release = threading.Event()
        feed = self

        class Handler(BaseHTTPRequestHandler):
            def parse_request(self):
                parsed = super().parse_request()
                feed.requests.append((self.command, self.headers))
                return parsed

            def do_GET(self):
                if feed.misbehave:
                    return feed.misbehave(self)
                etag = f'"{hashlib.sha256(feed.body).hexdigest()}"'
                if self.headers["If-None-Match"] == etag:
                    return self.answer(304)
                return self.answer(200, feed.body, ETag=etag)

            def do_POST(self):
                feed.posted.append(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode())
                return feed.misbehave(self) if feed.misbehave else self.answer(200, b"thanks")

            def answer(self, status, body=b"", **headers):
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None
        if authority_file:
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            authority.cert_pem.write_to_path(authority_file)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if authority_file else ''}://127.0.0.1:{self._server.server_port}/{SECRET}/basic.ics"

    def refuse_like_microsoft(self):
        """Microsoft 365 redirects a client that doesn't look like a browser to an error page."""

        def answer(request):
            if request.path.startswith("/owa/auth/errorfe.aspx"):
                return request.answer(500, b"<html>Outlook is not supported on this browser.</html>")
            if re.match(r"Mozilla/5\.0 \(.+\).* (Chrome|Firefox)/\d+", request.headers["User-Agent"]):
                return request.answer(200, self.body)
            return request.answer(302, Location="/owa/auth/errorfe.aspx?httpCode=500")

        self.misbehave = answer

    def hang(self):
        self.misbehave = lambda request: self.release.wait(120)

    def close(self):
        self.release.set()
        super().close()
