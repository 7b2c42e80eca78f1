"""One connection: what it retries, for how long, and what it says."""

import ssl
import unittest
from unittest import mock

from extras.dispatch.live import wire
from extras.dispatch.live.wire import Connection, Fault, Health, Network, Refused
from main import FastBoxError
from test_cases.suite.dispatch.live.case import LinkTest


class Requests(LinkTest):
    def test_a_bad_certificate_ends_a_run_only_if_it_has_never_connected(self):
        error = ssl.SSLCertVerificationError()
        error.verify_message = "self-signed certificate"
        bad = mock.patch("http.client.HTTPConnection.request", side_effect=error)
        network, account = Network(), self.link().account
        first, second = (Connection(account, Health("", id), False, network) for _ in "12")
        with bad, self.assertRaisesRegex(FastBoxError, "not trusted: self-signed.*sign-in page"):
            wire.time_now(first)
        wire.time_now(first)
        first._http.close()
        with bad, self.assertRaises(Fault) as caught:
            wire.time_now(second)
        self.assertIn("not trusted", caught.exception.cause)

    def test_the_hint_about_a_token_comes_only_where_it_can_be_the_cause(self):
        for token, cause, has_hint in [
            ("secret", "Forbidden", True),
            ("", "Forbidden", False),
            ("secret", "Storage is off", False),
            ("secret", "Token is expired", False),
        ]:
            self.hub.lasting = [("/history/", 403, {"message": cause}, {})]
            with self.assertRaises(Refused) as caught:
                wire.history(self.link(token), "orders", 0)
            self.assertEqual("--uuid is desk" in str(caught.exception), has_hint)


class Waiting(unittest.TestCase):
    def test_retry_after_is_a_minute_at_most(self):
        self.assertEqual([Fault("", asked).wait(0) for asked in (59, 86_400)], [59, 60])
