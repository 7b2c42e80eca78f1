"""Play the same journal under two versions of the rules."""

from extras.dispatch.core.dispatcher import Dispatcher
from extras.dispatch.core.rules import Rules
from test_cases.suite.dispatch.events import (
    DispatcherTest,
    at,
    event,
    on,
    online,
    order,
)


class BothVersions(DispatcherTest):
    def under_each(self, *events, radius=None, versions=(2, 3)):
        """The statuses that the last event brings, in a journal of each version."""
        found, self.answers = [], []
        for rules in versions:
            self.dispatcher = Dispatcher(Rules())
            settings = {"channel": "fastbox.timeout", "minutes": 10, "rules": rules}
            self.send({**settings, "radius": radius}, *at(0, event("fastbox.clock")))
            self.send(*at(0, *online("A", 100), *online("B", 500), order()))
            self.send(*at(0, event("fastbox.sent", orderId="O1", driverId="A", retryCount=0)))
            self.send(*events[:-1])
            self.answers.append(self.send(events[-1]))
            self.updates = on("dispatch.status-updates", self.answers[-1])
            found.append([update["status"] for update in self.updates])
        return found
