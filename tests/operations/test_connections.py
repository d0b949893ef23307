"""Idle and slow clients lock no one out, and gRPC clients are asked to reconnect."""

import json
import resource
import socket
import time
from collections.abc import Iterator
from pathlib import Path

import grpc
from cluster.api import CHANNEL_OPTIONS, methods
from cluster.kafka import free_ports
from cluster.metrics import HTTP
from cluster.process import wait_for

from .servers import Server, ServersTest

SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


def get_client_ports(server: Server) -> set[str]:
    """Returns the local ports of the established connections to `server`."""
    server_port = f":{int(server.address.rpartition(':')[2]):04X}"
    ports = set()
    for table in Path("/proc/net").glob("tcp*"):
        rows = [line.split() for line in table.read_text().splitlines()]
        ports |= {row[1][-4:] for row in rows if row[2].endswith(server_port) and row[3] == "01"}
    return ports


class ConnectionsTest(ServersTest):
    def connect(self, server: Server) -> grpc.Channel:
        return self.enterContext(grpc.insecure_channel(server.address, CHANNEL_OPTIONS))

    def test_idle_health_watches_hold_no_threads(self) -> None:
        server = self.start("serve", "serve", "--max-calls", "8", "--drain-delay", "600")
        watch = self.connect(server).unary_stream("/grpc.health.v1.Health/Watch")
        streams = [watch(b"", timeout=120) for _ in range(400)]
        self.assertEqual({next(stream) for stream in streams}, {SERVING})
        server.fill()
        self.assertLess(server.metric("process_threads"), 100)
        for stream in streams[200:]:
            stream.cancel()
        server.terminate()
        self.assertEqual({next(stream) for stream in streams[:200]}, {NOT_SERVING})

    def test_http_clients_that_never_finish_a_request_do_not_lock_the_port(self) -> None:
        _, max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max_open_files, max_open_files))
        port = free_ports(1)[0]
        server = self.start("serve", "serve", "--http", f"127.0.0.1:{port}")
        server.fill()
        head = b"POST /v1/Search HTTP/1.1\r\nHost: localhost\r\n"
        body = head + b"Content-Type: application/json\r\nContent-Length: 100\r\n\r\n{"
        for number in range(1100):
            client = self.enterContext(socket.create_connection(("127.0.0.1", port)))
            client.sendall(head if number % 2 else body)
        for _ in range(3):
            with HTTP.open(f"http://127.0.0.1:{port}/", timeout=60) as response:
                self.assertEqual(response.status, 200)

    def test_reflection_answers_in_both_versions(self) -> None:
        channel = self.connect(self.start("serve", "serve"))
        list_services = b"\x3a\x00"  # A ServerReflectionRequest with only field 7.
        for version in "v1", "v1alpha":
            path = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
            (response,) = channel.stream_stream(path)(iter([list_services]), timeout=60)
            self.assertIn(b"fieldstone.v1.SearchService", response)
            self.assertIn(b"grpc.reflection.v1.ServerReflection", response)

    def test_an_old_connection_is_replaced_and_no_call_fails(self) -> None:
        port = free_ports(1)[0]
        flags = ("--max-connection-age", "200ms", "--http", f"127.0.0.1:{port}")
        server = self.start("serve", "serve", *flags)
        server.fill()
        client_ports: set[str] = set()

        def search_on_third_connection() -> bool:
            self.assertEqual(len(server.client.call("Search", query="stone").hits), 10)
            client_ports.update(get_client_ports(server))
            return len(client_ports) >= 3

        wait_for("the client to reconnect", search_on_third_connection, 30)

        method = methods()["StreamUpsertDocuments"]

        def send_slowly() -> Iterator[bytes]:
            for number in range(3):
                document = {"json": json.dumps({"id": f"slow{number}"})}
                yield method.request(batch={"documents": [document]}).SerializeToString()
                time.sleep(0.5)

        stream = self.connect(server).stream_stream(method.path)
        self.assertEqual(len(list(stream(send_slowly(), timeout=60))), 3)

        queries = self.directory / "queries.tsv"
        queries.write_text("1\tstone\n")
        load = server.run("bench", "--json", "--queries", queries, "--seconds", "2")
        self.assertEqual(json.loads(load.stdout)["errors"], 0, load.stderr)

        with HTTP.open(f"http://127.0.0.1:{port}/v1/GetStatus", b"{}", timeout=60) as response:
            self.assertEqual(json.load(response)["documents"], 23)
