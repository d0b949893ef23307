import grpc
from cluster.process import wait_for
from fieldstone import Client

from clients.server import ServerTest


class BalancingTest(ServerTest):
    def test_calls_spread_over_the_addresses_of_a_target(self) -> None:
        # Each relay fails its first call, and records that in `lost`.
        fault = (grpc.StatusCode.UNAVAILABLE, "the connection broke")
        relays = [self.relayed(fault)[0] for _ in range(2)]
        target = "ipv4:" + ",".join(relay.address for relay in relays)
        key = self.server.keys["admin"]
        client = self.enterContext(Client(target, api_key=key, allow_plaintext_key=True))

        def has_called_both() -> bool:
            client.list_collections()
            return all(relay.lost for relay in relays)

        wait_for("a call to each address", has_called_both, seconds=30)
