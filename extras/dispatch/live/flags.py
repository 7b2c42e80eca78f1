"""The flags of `live`. Apart from the rest, so that other commands load no network code."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from extras.dispatch.flags import add_radius_argument, add_timeout_argument

KEYS = "PUBNUB_PUBLISH_KEY", "PUBNUB_SUBSCRIBE_KEY"
_HOSTED = "https://ps.pndsn.com"


def add_live_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"Keys come from {' and '.join(KEYS)}, and a token from PUBNUB_TOKEN."
    add = parser.add_argument
    add("drivers", nargs="*", metavar="DRIVER", help="IDs to add to the fleet's channel groups")
    summary = "the address of PubNub, or of a stand-in; default: %(default)s"
    add("--origin", type=_origin, default=_HOSTED, metavar="URL", help=summary)
    summary = "our name on PubNub, which a token must be granted to; default: %(default)s"
    add("--uuid", type=_uuid, default="fastbox-dispatcher", metavar="NAME", help=summary)
    summary = "drivers in each of the 10 channel groups, as your plan allows; default: %(default)s"
    add("--group-size", type=_size, default=100, metavar="N", help=summary)
    add("--log", default="live_log.jsonl", metavar="FILE", help="the journal; default: %(default)s")
    add_timeout_argument(parser)
    add_radius_argument(parser)


def _origin(text: str) -> SplitResult:
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"https://{text}")
        plain = text.isascii() and text.isprintable() and not set(text) & set(" @?#")
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            url.hostname.encode("idna")  # Raises for an empty or overlong part.
            return url
    raise ArgumentTypeError(f"expected a URL such as {_HOSTED}")


def _uuid(text: str) -> str:
    if text.strip() and text.isprintable() and len(text) <= 92:
        return text
    raise ArgumentTypeError("expected 1 to 92 printable characters")


def _size(text: str) -> int:
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise ArgumentTypeError(f"expected a whole number above 0, found {text!r}")
