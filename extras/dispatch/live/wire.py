"""PubNub's REST API: a connection that retries what can heal and shows no key, and its calls."""

from __future__ import annotations

import json
import math
import random
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, NamedTuple, TypeVar
from urllib.parse import SplitResult, quote, urlencode

from extras.dispatch.core.protocol import Json
from main import FastBoxError

_TIMEOUT_SECONDS = 10
_POLL_SECONDS = 310  # PubNub holds a quiet poll for about 280.
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 15  # Short, since PubNub's buffer fills while we wait.
_HELD_SECONDS = 1
_LONGEST_RETRY_AFTER = 60
_MAX_DEPTH = 500  # Of JSON. Python gives up at about twice that.
_UNTRUSTED = (
    "The usual causes are a Wi-Fi sign-in page or a company's proxy, a wrong date on this machine, "
    "or a Python with no root certificates (on a Mac, run its Install Certificates.command)"
)

_T = TypeVar("_T")

_BUFFER = 100  # Messages that PubNub keeps for a connection between polls.
_ADD_AT_ONCE = 100  # So many of the longest names, escaped, still fit in a URL.
_MESSAGES = "None", "", "0", "1"  # Each spelling of a message or a signal. PubNub adds other types.


class Account(NamedTuple):
    origin: SplitResult
    publish_key: str
    subscribe_key: str
    token: str
    uuid: str

    def __repr__(self) -> str:
        return f"Account({self.origin.netloc})"

    def redact(self, text: str) -> str:
        """The text with the keys and the token hidden. A server's error can echo our URL."""
        secrets = {self.publish_key, self.subscribe_key, self.token} - {""}
        secrets |= {quote(secret, safe="") for secret in secrets}
        return re.sub("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))), "***", text)


class Health:
    """Whether the connections for one purpose work. Each change is announced once."""

    def __init__(self, purpose: str, announce: Callable[[str], None]) -> None:
        self.purpose, self.is_down, self.losses, self._announce = purpose, False, 0, announce

    def lose(self, cause: str) -> None:
        if not self.is_down:
            self.is_down, self.losses = True, self.losses + 1
            self._announce(f"warning: lost the connection for {self.purpose}: {cause}; retrying")

    def regain(self) -> None:
        if self.is_down:
            self.is_down = False
            self._announce(f"The connection for {self.purpose} is back")


class Network:
    """What the connections of one run have learnt of the way to PubNub."""

    def __init__(self) -> None:
        self.has_connected = False
        self.silences = 0  # Each time that one connection dies in silence, the rest may have too.


class Closed(Exception):
    """Another thread has closed the connection, as the run is ending."""


class Refused(FastBoxError):
    """PubNub has said no, and asking again at once would not help."""

    def __init__(self, message: str, status: int, channels: Sequence[str]) -> None:
        super().__init__(message)
        self.status, self.channels = status, channels  # Those that it names as refused.

    @property
    def is_of_key(self) -> bool:
        return bool(re.search(r"invalid (\w+ )?key", str(self), re.IGNORECASE))

    @property
    def is_of_empty_group(self) -> bool:
        return self.status == 400 and "empty" in str(self).lower()


class Fault(Exception):
    def __init__(self, cause: str, retry_after: float = 0) -> None:
        self.cause, self.retry_after = cause, min(retry_after, _LONGEST_RETRY_AFTER)

    def wait(self, earlier_tries: int) -> float:
        usual = min(_FIRST_WAIT * 2 ** min(earlier_tries, 10), _LONGEST_WAIT)
        return float(max(self.retry_after, usual * random.uniform(1, 1.5)))


class Connection:
    def __init__(
        self,
        account: Account,
        health: Health,
        retries: bool,
        network: Network,
    ) -> None:
        self.account, self.health, self._retries = account, health, retries
        self._network, self._silences = network, network.silences
        self._closed = threading.Event()
        self._http: HTTPConnection | None = None

    def call(
        self,
        path: str,
        query: dict[str, Any],
        read: Callable[[Any], _T],
        body: bytes | None = None,
        is_poll: bool = False,
        may_be_off: bool = False,
    ) -> _T:
        """Make a request, and retry until `read` can make sense of the answer.

        A connection without retries raises the Fault instead. A service that `may_be_off` can say
        so with a 200, so there an unreadable answer is a refusal.
        """
        auth = {"auth": self.account.token} if self.account.token else {}
        fields = urlencode({**query, "uuid": self.account.uuid, **auth}, safe=",", quote_via=quote)
        url, tries = f"{self.account.origin.path.rstrip('/')}{path}?{fields}", 0
        while not self._closed.is_set():
            try:
                status, answer = self._ask(url, body, is_poll, may_be_off and tries > 1)
                result = self._interpret(status, answer, read, may_be_off)
            except Fault as fault:
                if not self._retries:
                    raise
                if not self._closed.is_set():
                    self.health.lose(self.account.redact(fault.cause))
                self._closed.wait(fault.wait(tries))
                tries += 1
            else:
                self.health.regain()
                return result
        raise Closed

    def close(self) -> None:
        self._closed.set()
        with suppress(OSError, AttributeError):  # Wakes a poll, if there is a socket at all.
            self._http.sock.shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]

    def _exchange(self, url: str, body: bytes | None, is_poll: bool) -> tuple[int, str, str]:
        """Send one request, and return the answer's status, its text and any Retry-After."""
        if not self._http:  # HTTPSConnection checks the certificate and the host name by default.
            kind = HTTPSConnection if self.account.origin.scheme == "https" else HTTPConnection
            self._http = kind(self.account.origin.netloc, timeout=_TIMEOUT_SECONDS)
        if self._silences != self._network.silences:  # Or it too would wait out its timeout.
            self._silences = self._network.silences
            self._http.close()
        http, was_idle = self._http, self._http.sock is not None
        # A quiet poll gets no answer for minutes, so one that is being held counts as a return.
        held = threading.Timer(_HELD_SECONDS, self.health.regain)
        try:
            headers = {"Content-Type": "application/json"} if body else {}
            http.request("POST" if body else "GET", url, body, headers)
            http.sock.settimeout(_POLL_SECONDS if is_poll else _TIMEOUT_SECONDS)
            if is_poll and self.health.is_down:
                held.start()
            answer = http.getresponse()
            text = answer.read().decode(errors="replace")
            self._network.has_connected = True
            return answer.status, text, answer.getheader("Retry-After", "")
        except ssl.SSLCertVerificationError as error:
            http.close()
            cause = f"its certificate is not trusted: {error.verify_message}"
            if self._network.has_connected:  # So our settings are right, and the network is not.
                raise Fault(cause) from None
            raise FastBoxError(f"{self.account.origin.netloc}: {cause}. {_UNTRUSTED}") from None
        except (OSError, HTTPException) as error:
            http.close()
            if was_idle and not is_poll and not self._closed.is_set():  # Servers drop idle ones.
                self._network.silences += isinstance(error, socket.timeout)
                return self._exchange(url, body, is_poll)
            raise Fault(getattr(error, "strerror", None) or str(error) or repr(error)) from None
        finally:
            held.cancel()

    def _ask(
        self, url: str, body: bytes | None, is_poll: bool, takes_text: bool
    ) -> tuple[int, Any]:
        status, text, retry_after = self._exchange(url, body, is_poll)
        if status in (408, 429) or status >= 500:
            raise Fault(f"HTTP {status}", _seconds_in(retry_after))
        try:
            return status, _parse(text)
        except ValueError:
            if status == 200 and not takes_text:
                raise Fault("the answer is not JSON") from None
            return status, text

    def _interpret(
        self, status: int, answer: Any, read: Callable[[Any], _T], may_be_off: bool
    ) -> _T:
        if status == 200 and not _is_refusal(answer):
            with suppress(LookupError, TypeError, AttributeError, ValueError):
                return read(answer)
            if not may_be_off:
                raise Fault("the answer is not in PubNub's form")
        cause = self.account.redact(_describe(answer))[:300]
        is_about_rights = re.search("(?i)forbid|denied|authori|token", cause)
        has_lapsed = re.search("(?i)expired|revoked", cause)
        if status == 403 and self.account.token and is_about_rights and not has_lapsed:
            cause += f" (a token works for one uuid, and --uuid is {self.account.uuid})"
        self.health.regain()
        request = f"the request for {self.health.purpose}"
        message = f"PubNub refused {request} with HTTP {status}: {cause}"
        raise Refused(message, status, _refused_channels(answer))


def _parse(text: str) -> Any:
    """Parse an answer. A message that is too deep or too long is spoilt, but not its batch."""
    if text.count("[") + text.count("{") > _MAX_DEPTH:
        text = "".join(_shallow(text))
    return json.loads(text, parse_int=lambda digits: int(digits) if len(digits) < 100 else math.inf)


def _shallow(text: str) -> Iterator[str]:
    """The same JSON, with null for whatever is nested too deeply."""
    depth = 0
    for token in re.findall(r'"(?:[^"\\]|\\.)*"|.', text, re.DOTALL):
        depth += token in ("[", "{")
        if depth <= _MAX_DEPTH:
            yield token
        elif depth == _MAX_DEPTH + 1 and token in ("[", "{"):
            yield "null"
        depth -= token in ("]", "}")


def _is_refusal(answer: Any) -> bool:
    if isinstance(answer, list):
        return answer[:1] == [0]
    return isinstance(answer, dict) and bool(answer.get("error"))


def _refused_channels(answer: Any) -> list[str]:
    with suppress(LookupError, TypeError):
        return list(answer["payload"]["channels"])
    return []


def _describe(answer: Any) -> str:
    if isinstance(answer, dict) and answer.get("error_message"):
        return str(answer["error_message"])
    if isinstance(answer, dict) and "message" in answer:
        refused = f" {json.dumps(answer['payload'])}" if answer.get("payload") else ""
        return f"{answer['message']}{refused}"
    if isinstance(answer, list) and answer[1:]:
        answer = answer[1] if answer[0] == 0 else answer[0]
    return " ".join(str(answer).split())


def _seconds_in(retry_after: str) -> float:
    """The seconds to wait, by a Retry-After header, which holds either seconds or a date."""
    with suppress(ValueError, TypeError, OverflowError):
        if re.fullmatch(r"\d+(\.\d*)?", retry_after.strip()):
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


class Cursor(NamedTuple):
    timetoken: str = "0"
    region: int | None = None


class Batch(NamedTuple):
    events: list[Json]
    cursor: Cursor
    may_have_gaps: bool  # A full buffer is the only sign that PubNub has dropped something.


def subscribe(
    link: Connection, channels: Sequence[str], groups: Sequence[str], cursor: Cursor
) -> Batch:
    """Wait for what follows the cursor. The empty cursor is answered at once, with the present."""
    query: Json = {"tt": cursor.timetoken, **_groups(groups)}
    if cursor.region is not None:
        query["tr"] = cursor.region
    path = f"/v2/subscribe/{_names([link.account.subscribe_key])}/{_names(channels)}/0"
    return link.call(path, query, _read_batch, is_poll=True)


def publish(link: Connection, channel: str, message: Json) -> None:
    keys = f"{_names([link.account.publish_key])}/{_names([link.account.subscribe_key])}"
    path = f"/publish/{keys}/0/{_names([channel])}/0"
    link.call(path, {}, _read_receipt, body=json.dumps(message).encode())


def time_now(link: Connection) -> int:
    return link.call("/time/0", {}, lambda answer: int(answer[0]))


def history(link: Connection, channel: str, after: int) -> list[Json]:
    """All that PubNub has kept of the channel since then. Its pages come newest first."""
    path = f"/v3/history/sub-key/{_names([link.account.subscribe_key])}/channel/{channel}"
    query: Json = {"max": _BUFFER, "end": after + 1}
    query |= {"include_uuid": "true", "include_message_type": "true"}
    page = entries = link.call(path, query, _read_page, may_be_off=True)
    while len(page) >= _BUFFER and query.get("start") != page[0]["timetoken"]:
        query["start"] = page[0]["timetoken"]
        page = link.call(path, query, _read_page, may_be_off=True)
        entries = page + entries
    kept = [each for each in entries if str(each.get("message_type")) in _MESSAGES]
    return [_event(channel, e["timetoken"], e.get("message"), e.get("uuid")) for e in kept]


def list_group(link: Connection, group: str) -> list[str]:
    return link.call(_group_path(link, group), {}, lambda a: [*map(str, a["payload"]["channels"])])


def add_to_group(link: Connection, group: str, channels: list[str]) -> None:
    for start in range(0, len(channels), _ADD_AT_ONCE):
        query = {"add": ",".join(channels[start : start + _ADD_AT_ONCE])}
        link.call(_group_path(link, group), query, lambda answer: answer["status"])


def here_now(link: Connection, group: str) -> dict[str, dict[str, Any]]:
    """For each of the group's channels, who is present, with their state."""
    return link.call(_presence_path(link, []), {**_groups([group]), "state": 1}, _read_occupants)


def leave(link: Connection, channels: Sequence[str], groups: Sequence[str]) -> None:
    link.call(f"{_presence_path(link, channels)}/leave", _groups(groups), lambda _: None)


def _names(names: Sequence[str]) -> str:
    return ",".join(quote(name, safe="") for name in names) or ","


def _groups(groups: Sequence[str]) -> Json:
    return {"channel-group": ",".join(groups)} if groups else {}


def _group_path(link: Connection, group: str) -> str:
    key = _names([link.account.subscribe_key])
    return f"/v1/channel-registration/sub-key/{key}/channel-group/{group}"


def _presence_path(link: Connection, channels: Sequence[str]) -> str:
    return f"/v2/presence/sub-key/{_names([link.account.subscribe_key])}/channel/{_names(channels)}"


def _read_batch(answer: Any) -> Batch:
    cursor, envelopes = Cursor(str(int(answer["t"]["t"])), answer["t"].get("r")), list(answer["m"])
    wanted = [e for e in envelopes if isinstance(e, dict) and str(e.get("e")) in _MESSAGES]
    return Batch(list(map(_read_envelope, wanted)), cursor, len(envelopes) >= _BUFFER)


def _read_envelope(envelope: Json) -> Json:
    """Turn an envelope into an event. Any missing part is left for the dispatcher to name."""
    sent = envelope.get("p")
    timetoken = sent.get("t") if isinstance(sent, dict) else None
    return _event(str(envelope.get("c")), timetoken, envelope.get("d"), envelope.get("i"))


def _event(channel: str, timetoken: Any, message: Any, publisher: Any) -> Json:
    event = {"timetoken": timetoken, "channel": channel, "message": message}
    return event if publisher is None else {**event, "publisher": publisher}


def _read_page(answer: Any) -> list[Json]:
    entries = [entry for found in (answer["channels"] or {}).values() for entry in found]
    return [{**entry, "timetoken": str(int(entry["timetoken"]))} for entry in entries]


def _read_receipt(answer: Any) -> None:
    if answer[0] != 1:
        raise ValueError(answer)


def _read_occupants(answer: Any) -> dict[str, dict[str, Any]]:
    occupants = {}
    for channel, entry in (answer["payload"].get("channels") or {}).items():
        people = [each if isinstance(each, dict) else {"uuid": each} for each in entry["uuids"]]
        occupants[channel] = {str(each["uuid"]): each.get("state") for each in people}
    return occupants
