import http.client
import re
import shutil
import socket
import ssl
import subprocess
import time
from pathlib import Path

from cluster.process import wait_for

from security.secured import (
    Argument,
    SecuredTest,
    Server,
    fieldstone,
    make_certificates,
    node_flags,
    tls_flags,
    trust,
)

HEALTH = "/grpc.health.v1.Health/Check"
PAGE = '{"id": "a", "title": "Grey heron"}\n'
# Longer than a change takes to reach gRPC.
RELOAD_SECONDS = 2


class TlsTest(SecuredTest):
    def accepted(self, server: Server, authority: Path) -> tuple[bool, bool]:
        """Whether new connections that trust `authority` work, for gRPC and for HTTP."""
        over_grpc = self.connect(server, trust(authority)).code(HEALTH) == "OK"
        try:
            return over_grpc, server.fetch(authority, "/")[0] == 200
        except ssl.SSLCertVerificationError:
            return over_grpc, False

    def test_a_certificate_is_replaced_in_place_one_file_at_a_time(self) -> None:
        server = self.serve()
        old_connection = self.connect(server, trust(self.ca))
        self.assertEqual(old_connection.code(HEALTH), "OK")
        self.assertEqual(self.connect(server, None).code(HEALTH), "UNAVAILABLE")
        new = make_certificates(self.directory / "new")
        self.assertEqual(self.accepted(server, new / "ca.pem"), (False, False))

        certificate = (new / "server.pem").read_text()
        for text, error_text in (certificate[:300], "cut short"), (certificate, "is not the key"):
            (self.certificates / "server.pem").write_text(text)
            wait_for(error_text, lambda: error_text in server.process.output())  # noqa: B023
        time.sleep(RELOAD_SECONDS)
        self.assertEqual(self.accepted(server, self.ca), (True, True))

        shutil.copy(new / "server.key", self.certificates)
        wait_for("the new pair", lambda: all(self.accepted(server, new / "ca.pem")))
        self.assertEqual(self.accepted(server, self.ca), (False, False))
        self.assertEqual(old_connection.code(HEALTH), "OK")

    def test_a_cluster_works_and_moves_to_a_new_authority(self) -> None:
        of_broker = Path(shutil.copytree(self.certificates, self.directory / "of-broker"))
        flags = [*node_flags(self.certificates), "--keys", self.keys, "--health", "127.0.0.1:0"]
        shard = self.start("shard", "--data", self.directory / "shard", *flags)
        flags = ["--shard", shard.address, *tls_flags(self.certificates), "--keys", self.keys]
        flags += node_flags(of_broker)
        keyless = self.start("broker", *flags)
        self.assertIn("--shard-api-key-file", self.status(keyless))

        # The shard changes authority, and a broker that has never reached it is left behind.
        new = make_certificates(self.directory / "new")
        self.replace_node_files(new, self.certificates)
        new_node = trust(new / "node-ca.pem", new)
        wait_for("the shard", lambda: self.connect(shard, new_node).code(HEALTH) == "OK")
        old_node = trust(new / "node-ca.pem", of_broker)
        self.assertEqual(self.connect(shard, old_node).code(HEALTH), "UNAVAILABLE")
        broker = self.start("broker", *flags, "--shard-api-key-file", self.directory / "admin.key")
        self.assertIn("did not answer", self.status(broker))
        self.replace_node_files(new, of_broker)
        wait_for("the broker", lambda: "did not answer" not in self.status(broker))

        self.succeed("index", *self.at(broker), stdin=PAGE, key=self.admin)
        self.assertIn(
            "Grey heron", self.succeed("search", *self.at(broker), "heron", key=self.admin)
        )
        self.succeed("backup", *self.at(broker), self.directory / "backup", key=self.admin)
        (address,) = re.findall(r"health at http://([\d.:]+)", shard.process.output())
        probe = http.client.HTTPConnection(address)
        self.addCleanup(probe.close)
        probe.request("GET", "/healthz")
        self.assertEqual(probe.getresponse().status, 200)

    def test_a_certificate_must_have_the_name_that_is_called(self) -> None:
        # 0.0.0.0 reaches the same servers, and is not in their certificates.
        node = node_flags(self.certificates)
        shard = self.start("shard", "--data", self.directory / "shard", *node)
        misnamed = shard.address.replace("127.0.0.1", "0.0.0.0")
        broker = self.start("broker", "--shard", misnamed, *tls_flags(self.certificates), *node)
        self.assertIn("Hostname Verification", self.status(broker))
        misnamed = broker.address.replace("127.0.0.1", "0.0.0.0")
        self.refuse(1, "that host's name", "status", "--server", misnamed, "--tls-ca", self.ca)

    def replace_node_files(self, source: Path, destination: Path) -> None:
        for name in "node-ca.pem", "node.key", "node.pem":
            shutil.copy(source / name, destination)

    def status(self, broker: Server) -> str:
        done = fieldstone(
            "status", *self.at(broker), "--api-key-file", self.directory / "admin.key"
        )
        self.check_no_secret(done.stdout + done.stderr)
        return done.stdout + done.stderr

    def test_only_a_secured_server_may_listen_beyond_loopback(self) -> None:
        # The port is taken, so one that is allowed to listen finds that, and never does.
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        everywhere = f"0.0.0.0:{taken.getsockname()[1]}"
        serve: list[Argument] = ["serve", "--data", self.directory / "data"]
        shard: list[Argument] = ["shard", "--data", self.directory / "data", "--listen", everywhere]
        tls, node = tls_flags(self.certificates), node_flags(self.certificates)
        keys: list[Argument] = ["--keys", self.keys]
        refused, allowed = "refusing to listen", "already in use"
        for ports in ["--listen", everywhere], ["--listen", "127.0.0.1:0", "--http", everywhere]:
            self.refuse(1, refused, *serve, *ports, *tls)
            self.refuse(1, refused, *serve, *ports, *keys)
            self.refuse(1, allowed, *serve, *ports, *tls, *keys)
        self.refuse(1, refused, "broker", "--shard", everywhere, "--listen", everywhere, *node)
        self.refuse(1, refused, *shard, *keys)
        self.refuse(1, allowed, *shard, *node)

    def test_a_server_does_not_start_with_unsound_files(self) -> None:
        here = self.certificates
        locked = ["-in", str(here / "server.key"), "-aes128", "-passout", "pass:word"]
        subprocess.run(["openssl", "pkey", *locked, "-out", here / "locked"], check=True)
        serve: list[Argument] = [
            "serve",
            "--data",
            self.directory / "data",
            "--listen",
            "127.0.0.1:0",
        ]
        for certificate, key, message in [
            ("server.pem", "node.key", "is not the key of"),
            ("server.key", "server.pem", "has no certificate"),
            ("server.pem", "locked", "without a passphrase"),
            ("server.pem", "missing", "No such file"),
        ]:
            self.refuse(
                1, message, *serve, "--tls-cert", here / certificate, "--tls-key", here / key
            )
        self.refuse(2, "together", *serve, "--tls-cert", here / "server.pem")
        self.refuse(1, "No such file", *serve, "--keys", here / "missing")
        self.refuse(1, "line 1", *serve, "--keys", self.directory / "admin.key")
        self.assertFalse((self.directory / "data").exists())

    def test_commands_take_credentials_and_say_what_is_missing(self) -> None:
        secure, key = self.serve(), self.admin
        plain = self.start("serve", "--data", self.directory / "plain", "--keys", self.keys)
        self.refuse(1, "needs an API key", "status", *self.at(secure))
        self.refuse(1, "unknown here", "status", *self.at(secure), key="fsk_other")
        self.refuse(1, "malformed", "status", *self.at(secure), key="two\nlines")
        self.refuse(2, "not the key itself", "status", *self.at(secure), "--api-key-file", key)
        self.refuse(1, "give --tls", "status", "--server", secure.address, key=key)
        self.refuse(1, "has its authority", "status", "--server", secure.address, "--tls", key=key)

        # This reaches the same server, by an address that is not loopback's.
        indirect = plain.address.replace("127.0.0.1", "0.0.0.0")
        self.refuse(2, "in clear text", "status", "--server", indirect, key=key)
        self.succeed("index", "--server", indirect, "--allow-plaintext-key", stdin=PAGE, key=key)

        # The source's key is not shown to the destination.
        copy: list[Argument] = ["copy", "--server", plain.address, "--to", secure.address]
        copy += ["--to-tls-ca", self.ca]
        self.refuse(1, "needs an API key", *copy, key=key)
        self.succeed(*copy, "--to-api-key-file", self.directory / "admin.key", key=key)
        self.succeed("bench", *self.at(secure), "--queries", "-", stdin="1\theron\n", key=key)
