"""A replica passes health checks only while it is caught up, and is searched regardless."""

import http.client

from .kafka import free_ports
from .process import start, wait_for
from .scenario import Scenario, create, numbered


def get_health_status(port: int) -> int:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status
    finally:
        connection.close()


class ReadinessTest(Scenario):
    def test_a_replica_that_is_behind_is_not_ready_and_its_broker_still_is(self) -> None:
        cluster = self.describe()
        (broker,), (running, restarted) = cluster.brokers, cluster.replicas
        ports = dict(zip(cluster.servers, free_ports(3), strict=True))
        for server, port in ports.items():
            server.command = [*server.command, "--health", f"127.0.0.1:{port}"]

        # Under OrderedReady the first replica starts alone, and must not wait for the others.
        start(running)
        wait_for("the first replica", lambda: get_health_status(ports[running]) == 200)
        start(restarted, broker)
        cluster.wait_until_healthy()
        create(broker.client, "default", numbered(5))
        self.assertEqual(restarted.stop(), 0)
        create(broker.client, "default", numbered(8))

        self.kafka.process.pause()
        try:
            start(restarted)
            self.assertEqual(get_health_status(ports[restarted]), 503)
            wait_for("the lag to count", lambda: get_health_status(ports[running]) == 503)
            self.assertEqual(get_health_status(ports[broker]), 200)
            response = broker.client.call_with_retries("Search", query="stone")
            self.assertEqual((len(response.hits), len(response.lagging)), (8, 1))
        finally:
            self.kafka.process.resume()
        wait_for("all to be ready", lambda: {*map(get_health_status, ports.values())} == {200})
