"""A real ntfy server and a real SMTP server on loopback, each behind a proxy that a test can cut."""

import email
import email.policy
import json
import os
import re
import secrets
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress

import httpx
from aiosmtpd.controller import Controller

from tests.support.daemon import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Proxy(socketserver.ThreadingTCPServer):
    """A TCP proxy to a local port.

    While `is_cut`, it closes every connection at once. Once a client has sent the bytes in `drop_replies_after`, no
    reply reaches that client: the proxy closes the connection if `hangs_up`, and otherwise stays silent.
    """

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        self.target = target
        self.port = self.server_address[1]
        self.connections = 0
        self.is_cut = False
        self.drop_replies_after = None
        self.hangs_up = True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, client, address):
        self.connections += 1
        if self.is_cut:
            return
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as server:
            drops_replies = False
            while True:
                readable, _, _ = select.select([client, server], [], [])
                source = readable[0]
                data = source.recv(65536)
                if not data:
                    return
                if source is client:
                    drops_replies |= self.drop_replies_after is not None and self.drop_replies_after in data
                    server.sendall(data)
                elif not drops_replies:
                    client.sendall(data)
                elif self.hangs_up:
                    return

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


@contextmanager
def ntfy_server(program, folder, **settings):
    """Runs ntfy, and yields its port."""
    port = free_port()
    (folder / "server.yml").write_text("")
    settings |= {"cache_file": folder / "cache.db", "visitor_request_limit_burst": 10_000}
    variables = os.environ | {f"NTFY_{name.upper()}": str(value) for name, value in settings.items()}
    command = [program, "serve", "--config", folder / "server.yml", "--listen-http", f"127.0.0.1:{port}"]

    def answers():
        with suppress(httpx.HTTPError):
            return httpx.get(f"http://127.0.0.1:{port}/v1/health", trust_env=False).is_success

    with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(answers)
            yield port
        finally:
            server.kill()


class Phone(Proxy):
    """A subscriber to one topic. It reads from the server directly, which also shows that the server is still up."""

    def __init__(self, port):
        super().__init__(port)
        self.topic = f"topic-{secrets.token_hex(8)}"
        self.server = f"http://127.0.0.1:{self.port}"
        self.address = f"{self.server}/{self.topic}"
        self.login = None
        self._http = httpx.Client(trust_env=False, headers={"connection": "close"})

    def messages(self):
        url = f"http://127.0.0.1:{self.target}/{self.topic}/json?poll=1"
        answer = self._http.get(url, auth=self.login).raise_for_status()
        return [json.loads(line) for line in answer.text.splitlines()]

    def tap(self, message, label):
        """Makes exactly the request that the button describes, as the app does."""
        (action,) = (each for each in message["actions"] if each["label"] == label)
        assert action["action"] == "http"
        sent = self._http.request(
            action["method"], action["url"], headers=action.get("headers"), content=action["body"]
        )
        sent.raise_for_status()

    def reply(self, text):
        self._http.post(f"{self.address}-reply", content=text).raise_for_status()

    def news(self):
        return [each["message"] for each in self.messages() if each["title"] != "nervous: test"]


class MailServer(Proxy):
    def __init__(self, **options):
        self.received = []
        self.reply = "250 OK"
        self._controller = Controller(
            self, hostname="127.0.0.1", port=free_port(), server_hostname="localhost", **options
        )
        self._controller.start()
        super().__init__(self._controller.port)
        self.address = f"mailto://127.0.0.1:{self.port}?from=nervous@example.org&to=ada@example.org&format=text"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.reply.startswith("250"):
            self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return self.reply

    def latest_code(self):
        return re.search(r" (\d{6})\b", self.received[-1].get_body(["plain"]).get_content())[1]

    def news(self):
        return [each.get_body(["plain"]).get_content() for each in self.received if each["subject"] != "nervous: test"]

    def __exit__(self, *error):
        super().__exit__(*error)
        self._controller.stop()
