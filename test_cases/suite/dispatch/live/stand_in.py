"""A stand-in for PubNub's REST API on loopback, with its buffer, its history and made faults."""

import bisect
import json
import re
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from extras.dispatch.live.keyset import keyset_digest, lock_path

PUBLISH_KEY, SUBSCRIBE_KEY, WRONG_KEY = "pub-c-secret", "sub-c-secret", "wrong secret"
EMPTY = 400, {"message": "Channel group or groups result in empty subscription set"}, {}


class StandIn(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_address[1]}"
        self.changed = threading.Condition()
        self.seconds_ahead = 0  # Raise it to let time pass, which `live` learns at its next review.
        self.times, self.envelopes, self.requests = [self.timetoken()], [{"c": ""}], []
        self.groups, self.occupants = defaultdict(list), defaultdict(dict)
        self.group_lag, self.added_at = 0, {}  # Seconds until a new member reaches subscribers.
        self.faults = []  # (part of a URL, status, body, headers). Status 0 hangs up.
        self.blocked = ()  # Parts of URLs that get a 503 for as long as they are here.
        self.lasting = []  # Faults that strike for as long as they are here.
        self.cached_occupants, self.has_history = None, True
        self.history_lag, self.message_type = 0, None  # In seconds; and how history spells 0.
        self.refuses = lambda channel, message: False  # With a 400 that names no channel.
        self.last_urls, self.silent = {}, set()  # By connection.
        self.expired_until = 0  # The buffer has forgotten everything up to this timetoken.
        self.publish_seconds, self.on_publish, self.closing = 0, lambda *_: None, False

    def server_bind(self):
        TCPServer.server_bind(self)  # HTTPServer's looks up our name, which can stall for 35 s.

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        with self.changed:
            self.closing = True
            self.changed.notify_all()
        self.shutdown()
        self.server_close()
        for key in SUBSCRIBE_KEY, WRONG_KEY:
            self.lock(key).unlink(missing_ok=True)

    def lock(self, key=SUBSCRIBE_KEY):
        return Path(lock_path(keyset_digest(urlsplit(self.origin), key)))

    def drop_in_silence(self, pattern=""):
        """Each open connection whose last URL has this pattern will never answer again."""
        with self.changed:
            self.silent |= {each for each, url in self.last_urls.items() if re.search(pattern, url)}

    def handle_error(self, request, address):
        """Clients are killed on purpose."""

    def timetoken(self):
        return time.time_ns() // 100 + self.seconds_ahead * 10**7

    def publish(self, channel, message, **more):
        with self.changed:
            self.times.append(max(self.timetoken(), self.times[-1] + 1))
            sent = {"t": str(self.times[-1]), "r": 4}
            envelope = {"a": "1", "f": 0, "k": SUBSCRIBE_KEY, "p": sent, "c": channel, "d": message}
            self.envelopes.append({**envelope, **more})
            self.changed.notify_all()
        return sent["t"]

    def presence(self, channel, uuid, action, announce=True, **data):
        with self.changed:
            if action in ("join", "state-change"):
                self.occupants[channel][uuid] = data.get("data")
            else:
                self.occupants[channel].pop(uuid, None)
            count = {"occupancy": len(self.occupants[channel]), "timestamp": int(time.time())}
            if announce:
                self.publish(f"{channel}-pnpres", {"action": action, "uuid": uuid, **count, **data})

    def add(self, group, *channels):
        with self.changed:
            self.groups[group] += channels
            self.added_at.update(dict.fromkeys(channels, time.monotonic()))

    def members(self, group):
        """As subscribers know them."""
        known = time.monotonic() - self.group_lag
        return [name for name in self.groups[group] if self.added_at.get(name, known) <= known]

    def messages(self, channel):
        with self.changed:
            return [envelope["d"] for envelope in self.envelopes if envelope["c"] == channel]

    def answer(self, url, body):
        """The status, the body and any headers."""
        path, query = urlsplit(url).path.split("/")[1:], dict(parse_qsl(urlsplit(url).query))
        with self.changed:
            self.requests.append(url)
        if path[1] == "subscribe" and query.get("tt", "0") != "0":
            self.hold(path[3], query, url)
        with self.changed:
            if fault := self.fault_for(url):
                if fault in self.faults:
                    self.faults.remove(fault)
                return fault[1:]
        if path[0] == "time":
            return 200, [max(self.timetoken(), self.times[-1])], {}
        if SUBSCRIBE_KEY not in path or (path[0] == "publish" and path[1] != PUBLISH_KEY):
            return 400, {"message": f"Invalid Key in {url}", "error": True}, {}
        if path[0] == "publish":
            return self.take_message(unquote(path[4]), body or unquote(path[6]), query)
        with self.changed:
            if path[1] == "subscribe":
                return self.subscribe(self.channels(path[3], query), query)
            if path[1] == "history":
                return self.history(unquote(path[5]), query)
            if path[1] == "presence":
                return 200, self.about_presence(self.channels(path[5], query), path[-1], query), {}
            members = self.groups[path[5]]
            self.add(path[5], *filter(None, query.get("add", "").split(",")))
            return 200, {"status": 200, "error": False, "payload": {"channels": list(members)}}, {}

    def fault_for(self, url):
        faults = [*self.faults, *self.lasting, *((part, 503, "", {}) for part in self.blocked)]
        return next((fault for fault in faults if fault[0] in url), None)

    def channels(self, names, query):
        channels = {unquote(name) for name in names.split(",") if name}
        for group in filter(None, query.get("channel-group", "").split(",")):
            suffix = "-pnpres" if group.endswith("-pnpres") else ""
            channels |= {name + suffix for name in self.members(group.removesuffix(suffix))}
        return channels

    def since(self, channels, query):
        start = bisect.bisect(self.times, max(int(query["tt"]), self.expired_until))
        return [envelope for envelope in self.envelopes[start:] if envelope["c"] in channels]

    def hold(self, names, query, url):
        with self.changed:
            channels = self.channels(names, query)
            self.join(channels, query["uuid"])
            while not (self.closing or self.since(channels, query) or self.fault_for(url)):
                self.changed.wait(0.02)
                if self.group_lag:
                    channels = self.channels(names, query)

    def join(self, channels, uuid):
        for channel in sorted(channels):
            if not channel.endswith("-pnpres") and uuid not in self.occupants[channel]:
                self.presence(channel, uuid, "join")

    def subscribe(self, channels, query):
        if not channels:
            return EMPTY
        events = [] if query.get("tt", "0") == "0" else self.since(channels, query)[-100:]
        self.publish("", None)  # The cursor's own place in time.
        return 200, {"t": {"t": str(self.times[-1]), "r": 4}, "m": events}, {}

    def history(self, channel, query):
        """The newest page from `end` up to just before `start`, oldest first."""
        if not self.has_history:
            return 403, {"status": 403, "error": True, "error_message": "Storage is off"}, {}
        first = bisect.bisect_left(self.times, int(query.get("end", 0)))
        stored = self.timetoken() - int(self.history_lag * 1e7) if self.history_lag else 10**18
        last = bisect.bisect_left(self.times, min(int(query.get("start", 10**18)), stored))
        kept = [e for e in self.envelopes[first:last] if e["c"] == channel and e.get("e") != 1]
        page = [
            {
                "message": e["d"],
                "timetoken": e["p"]["t"],
                "message_type": e.get("e", self.message_type),
            }
            | ({"uuid": e.get("i")} if query.get("include_uuid", "").lower() == "true" else {})
            for e in kept[-min(int(query.get("max", 100)), 100) :]
        ]
        channels = {channel: page} if page else {}
        return 200, {"status": 200, "error": False, "error_message": "", "channels": channels}, {}

    def take_message(self, channel, text, query):
        if len(text) > 32 * 1024:
            return 413, "Too large", {}
        if self.refuses(channel, json.loads(text)):
            return 400, [0, "Bad Request"], {}
        time.sleep(self.publish_seconds)
        timetoken = self.publish(channel, json.loads(text), i=query["uuid"])
        self.on_publish(channel, json.loads(text))
        return 200, [1, "Sent", timetoken], {}

    def about_presence(self, channels, verb, query):
        if verb == "heartbeat":
            self.join(channels, query["uuid"])
        elif verb == "leave":
            for channel in sorted(channels):
                if query["uuid"] in self.occupants[channel]:
                    self.presence(channel, query["uuid"], "leave")
        occupants, listed = self.cached_occupants or self.occupants, {}
        for channel in channels:
            people = [
                {"uuid": u, "state": state} for u, state in occupants.get(channel, {}).items()
            ]
            if people:
                listed[channel] = {"uuids": people, "occupancy": len(people)}
        payload = {"total_channels": len(listed), "total_occupancy": 0}
        payload |= {"channels": listed} if listed else {}
        return {"status": 200, "message": "OK", "payload": payload}


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.changed:
            self.server.last_urls[self] = self.path
        status, answer, headers = 0, "", {}
        if self not in self.server.silent:
            status, answer, headers = self.server.answer(self.path, body)
        if self in self.server.silent:
            self.rfile.read()  # Until the client gives up.
            status = 0
        if not status or self.server.closing:
            self.close_connection = True
            return
        data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        data = data.replace(b'"RAW:', b"").replace(b':RAW"', b"")  # For JSON that dumps refuses.
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass
