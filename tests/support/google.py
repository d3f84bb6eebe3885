"""Google's sign-in and Calendar API, simulated on loopback. Queries and answers are held to the discovery document."""

import base64
import hashlib
import json
import secrets
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import httpx
from googleapiclient.discovery_cache import get_static_doc

from tests.support.serving import Serving

DISCOVERY = json.loads(get_static_doc("calendar", "v3"))
ME = "ada@example.com"
CLIENT_ID, CLIENT_SECRET = "client.example", "client-secret-7d1c0b"
_TYPES = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}
_ROLES = ["freeBusyReader", "reader", "writerWithoutPrivateAccess", "writer", "owner"]
_BUSY_TIME = {"id", "iCalUID", "status", "start", "end", "recurrence", "recurringEventId", "originalStartTime"}
_NOT_WITH_SYNC = {"timeMin", "timeMax", "updatedMin", "orderBy", "q", "iCalUID"}


def check_against(schema, value):
    schema = DISCOVERY["schemas"][schema["$ref"]] if "$ref" in schema else schema
    assert isinstance(value, _TYPES[schema["type"]]), value
    if isinstance(value, dict):
        for name, each in value.items():
            check_against(schema["properties"][name], each)
    for each in value if isinstance(value, list) else ():
        check_against(schema["items"], each)


def error(status, reason):
    return status, {"error": {"code": status, "message": reason, "errors": [{"reason": reason}]}}


def client_file(kind="installed", **changes):
    """As the Google Cloud console downloads it."""
    client = {"client_id": CLIENT_ID, "project_id": "family", "client_secret": CLIENT_SECRET}
    client |= {"token_uri": "http://google.invalid/token", "redirect_uris": ["http://localhost"]}
    return json.dumps({kind: client | changes}).encode()


class FakeGoogle(Serving):
    """Pages hold two items, and the first is empty. `faults` are the API's next answers.

    `sent` has the id of each event that was downloaded, and `roles` the access role where it isn't "owner".
    """

    def __init__(self):
        self.calendars = {ME: ("Ada", [])}
        self.requests, self.faults, self.mistakes, self.issued = [], [], [], []
        self.roles, self.sent, self._changes = {}, [], {}
        self.withheld_scope, self.oldest_sync = None, 0
        self._version, self._codes, self._refresh, self._access = 1, {}, {}, {}
        google = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                form = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
                fields = dict(parse_qsl(url.query or form))
                google.requests.append((self.command, unquote(url.path), fields))
                try:
                    status, answer = google.answer(self.command, url.path, fields, self.headers["Authorization"])
                except (AssertionError, KeyError) as mistake:
                    google.mistakes.append((self.path, mistake))
                    status, answer = error(400, "badRequest")
                self.send_response(status)
                self.send_header(*(("Location", answer) if status == 302 else ("Content-Type", "application/json")))
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            def do_POST(self):
                self.do_GET()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        # A host name, as Google has, because a member's sandbox checks names and IP addresses differently.
        self.url = f"http://localhost:{self._server.server_port}"

    def __exit__(self, *error):
        self.close()
        assert self.mistakes == []

    @property
    def addresses(self):
        """A config.toml that says where Google is, and has no client."""
        urls = {"sign_in": "auth", "token": "token", "api": "calendar/v3/"}
        return "[calendar]\n" + "".join(f'google_{name}_url = "{self.url}/{path}"\n' for name, path in urls.items())

    @property
    def config(self):
        return f'{self.addresses}google_client_id = "{CLIENT_ID}"\ngoogle_client_secret = "{CLIENT_SECRET}"\n'

    def put(self, events, calendar=ME, name="Ada"):
        """These replace the calendar's events. A deleted one is only guaranteed to keep its id."""
        self._version += 1
        before = {each["id"]: each for each in self.calendars.get(calendar, (name, []))[1]}
        deleted = [{"id": id, "status": "cancelled"} for id in before.keys() - {each["id"] for each in events}]
        for each in [*deleted, *(each for each in events if each != before.get(each["id"]))]:
            self._changes.setdefault(calendar, {})[each["id"]] = (self._version, each)
        self.calendars[calendar] = (name, events)

    def consent(self, link):
        """The address that a browser ends on."""
        return httpx.get(link, trust_env=False).headers["location"]

    def revoke(self):
        self._refresh.clear()
        self._access.clear()

    def answer(self, method, path, fields, authorization):
        if (method, path) == ("GET", "/auth"):
            return self._authorize(fields)
        if (method, path) == ("POST", "/token"):
            return self._token(fields)
        resource = "calendarList" if path.endswith("calendarList") else "events"
        declared = DISCOVERY["resources"][resource]["methods"]["list"]
        calendar = path.split("/")[4]
        assert (method, path) == ("GET", "/calendar/v3/" + declared["path"].format(calendarId=calendar))
        assert set(fields) <= {*declared["parameters"], *DISCOVERY["parameters"]}
        scopes = self._access.get((authorization or "").removeprefix("Bearer "))
        if scopes is None:
            return error(401, "authError")
        if not set(scopes) & set(declared["scopes"]):
            return error(403, "insufficientPermissions")
        if self.faults:
            return self.faults.pop(0)
        status, answer = self._list(fields) if resource == "calendarList" else self._events(unquote(calendar), fields)
        if status == 200:
            check_against(declared["response"], answer)
        return status, answer

    def _authorize(self, fields):
        assert (fields["client_id"], fields["code_challenge_method"]) == (CLIENT_ID, "S256")
        assert fields["redirect_uri"].startswith("http://127.0.0.1:")
        code = self._issue(self._codes, fields)
        return 302, f"{fields['redirect_uri']}?{urlencode({'state': fields['state'], 'code': code})}"

    def _token(self, fields):
        if (fields["client_id"], fields["client_secret"]) != (CLIENT_ID, CLIENT_SECRET):
            return 401, {"error": "invalid_client"}
        answer = {"token_type": "Bearer", "expires_in": 3599}
        if fields["grant_type"] == "refresh_token":
            scopes = self._refresh.get(fields["refresh_token"])
        elif asked := self._codes.pop(fields["code"], None):
            challenge = base64.urlsafe_b64encode(hashlib.sha256(fields["code_verifier"].encode()).digest())
            assert challenge.decode().rstrip("=") == asked["code_challenge"]
            assert fields["redirect_uri"] == asked["redirect_uri"]
            scopes = [scope for scope in asked["scope"].split() if scope != self.withheld_scope]
            if asked["access_type"] == "offline" and "consent" in asked["prompt"]:
                answer["refresh_token"] = self._issue(self._refresh, scopes)
        else:
            scopes = None
        if scopes is None:
            return 400, {"error": "invalid_grant", "error_description": "Token has been expired or revoked."}
        return 200, answer | {"access_token": self._issue(self._access, scopes), "scope": " ".join(scopes)}

    def _issue(self, table, meaning):
        self.issued.append(secrets.token_hex(16))
        table[self.issued[-1]] = meaning
        return self.issued[-1]

    def _list(self, fields):
        allowed = _ROLES[_ROLES.index(fields.get("minAccessRole", _ROLES[0])) :]
        entries = [
            {"id": id, "summary": name, "primary": id == ME, "accessRole": role}
            for id, (name, _) in self.calendars.items()
            if (role := self.roles.get(id, "owner")) in allowed
        ]
        return 200, {"kind": "calendar#calendarList", **self._page(entries[::-1], fields)}

    def _events(self, calendar, fields):
        if calendar not in self.calendars:
            return error(404, "notFound")
        assert int(fields.get("maxResults", 250)) <= 2500
        assert "singleEvents" not in fields, "expanding is not simulated"
        events = self.calendars[calendar][1]
        if "syncToken" in fields:
            assert not _NOT_WITH_SYNC & set(fields) and fields.get("showDeleted") != "false"
            if int(fields["syncToken"]) < self.oldest_sync:
                return error(410, "fullSyncRequired")
            changes = self._changes.get(calendar, {}).values()
            events = [event for version, event in changes if version > int(fields["syncToken"])]
        role = self.roles.get(calendar, "owner")
        if role == "freeBusyReader":
            events = [{key: event[key] for key in _BUSY_TIME & event.keys()} for event in events]
        page = self._page(events, fields)
        self.sent += [event["id"] for event in page["items"]]
        return 200, {"kind": "calendar#events", "timeZone": "Europe/Berlin", "accessRole": role, **page}

    def _page(self, items, fields):
        if "pageToken" not in fields:
            return {"items": [], "nextPageToken": "0"}
        end = int(fields["pageToken"]) + 2
        more = {"nextPageToken": str(end)} if end < len(items) else {"nextSyncToken": str(self._version)}
        return {"items": items[end - 2 : end], **more}


def timed(id, title, start, end, **more):
    """A time is "09:00" on 10 June 2026 in Berlin, or a whole timestamp."""

    def at(time):
        return {"dateTime": time if "T" in time else f"2026-06-10T{time}:00+02:00", "timeZone": "Europe/Berlin"}

    return {"id": id, "iCalUID": f"{id}@example.com", "summary": title, "start": at(start), "end": at(end)} | more
