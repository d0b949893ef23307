import contextlib
import socket
import subprocess

from cluster.kafka import free_ports

from deploy.machine import ROOT, TIMEOUT_SECONDS, MachineTest, is_ready, wait_until


def free_range(count: int) -> range:
    while True:
        first = free_ports(1)[0]
        with contextlib.suppress(OSError, OverflowError), contextlib.ExitStack() as sockets:
            for port in range(first, first + count):
                sockets.enter_context(socket.create_server(("127.0.0.1", port)))
            return range(first, first + count)


class LocalClusterTest(MachineTest):
    def test_serves_and_leaves_nothing_running(self) -> None:
        ports = free_range(3)
        addresses = [f"127.0.0.1:{port}" for port in ports]
        log = self.directory / "log"
        command = [str(ROOT / "scripts/local-cluster"), "--shards", "1", "--port", str(ports[0])]
        with log.open("wb") as stream:
            script = subprocess.Popen([*command, str(self.directory / "a cluster")], stderr=stream)
        try:
            wait_until(
                lambda: script.poll() is not None or "Ready." in log.read_text(), log.read_text
            )
            self.assertIsNone(script.poll(), log.read_text())
            self.assertEqual(list(filter(is_ready, addresses)), addresses)
            self.fill(addresses[0])
        finally:
            script.terminate()
            status = script.wait(TIMEOUT_SECONDS)
        self.assertEqual(status, 0, log.read_text())
        left = subprocess.run(["pgrep", "-af", str(self.directory)], capture_output=True, text=True)
        self.assertEqual(left.stdout, "")
