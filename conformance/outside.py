"""A web server on loopback that stands for the outside world, and remembers what reached it."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conformance.expect import eventually


@dataclass(frozen=True)
class Visit:
    method: str
    body: str


@dataclass
class Page:
    url: str
    status: int = 200
    text: str = "all is well"
    hangs_up: bool = False
    visits: list[Visit] = field(default_factory=list)
    answering: threading.Event = field(default_factory=threading.Event)

    def hold(self) -> None:
        """Keep visitors waiting, so that something else can happen in the middle of their request."""
        self.answering.clear()

    def release(self) -> None:
        self.answering.set()

    def await_visits(self, count: int) -> None:
        eventually(f"requests to {self.url}", lambda: len(self.visits), str(count), lambda seen: seen >= count)


class Outside:
    def __init__(self) -> None:
        self._pages: dict[str, Page] = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler_for(self._pages))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def page(self, path: str, status: int = 200) -> Page:
        page = self._pages[path] = Page(self.url + path, status)
        page.release()
        return page

    def close(self) -> None:
        for page in self._pages.values():
            page.release()
        self._server.shutdown()
        self._server.server_close()


def handler_for(pages: dict[str, Page]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            page = pages.get(self.path)
            if page is None:
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            page.visits.append(Visit(self.command, body.decode()))
            page.answering.wait()
            if page.hangs_up:
                return
            # The visitor may have been killed while it waited.
            with suppress(ConnectionError):
                self.send_response(page.status)
                self.send_header("Content-Length", str(len(page.text.encode())))
                self.end_headers()
                self.wfile.write(page.text.encode())

        def do_POST(self) -> None:
            self.do_GET()

        def do_PUT(self) -> None:
            self.do_GET()

        def log_message(self, format: str, *args: object) -> None:
            """Silences the server's log, since the suite prints only results."""

    return Handler
