"""Hosts in network namespaces, joined by a router that can drop what they send each other.

All of it lives inside `sandbox()`, which has its own network, mounts and processes. So nothing
reaches the machine's network, runs cannot collide, and the kernel removes every host and server
when the sandbox's first process ends.
"""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .process import KILL_WITH_PARENT

NO_RULES = """
flush ruleset
table ip faults {
  counter dropped {}
  chain forward { type filter hook forward priority 0; }
}
"""


def sandbox() -> list[str]:
    """Returns the words to put before a command that is to make a `Network`."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return [
        *KILL_WITH_PARENT,
        "unshare",
        *as_root,
        "--net",
        "--mount-proc",
        "--pid",
        "--kill-child",
    ]


def get_sandbox_error() -> str:
    """Returns what keeps this user from making hosts here, or nothing."""
    trial = "ip link add name near type veth peer name far && nft add table ip faults"
    done = subprocess.run([*sandbox(), "sh", "-c", trial], capture_output=True, text=True)
    return "" if done.returncode == 0 else done.stderr.strip() or f"exit status {done.returncode}"


def _run(*command: str | Path, script: str = "") -> str:
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(map(str, command))} failed: {done.stderr}"
    return done.stdout


class Network:
    """The caller is the router, and always reaches every host by its name."""

    def __init__(self, directory: Path) -> None:
        assert os.getpid() == 1, "a network is made only by the first process of a sandbox"
        self._directory = directory
        self._addresses: dict[str, str] = {}
        directory.mkdir()
        # Names are known from the one file, and no name server is asked.
        files = {
            "hosts": "127.0.0.1 localhost\n",
            "nsswitch.conf": "hosts: files\n",
            "resolv.conf": "",
        }
        for name, text in files.items():
            (directory / name).write_text(text)
            if Path("/etc", name).exists():
                _run("mount", "--bind", directory / name, f"/etc/{name}")
        _run("ip", "link", "set", "lo", "up")
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        self.remove_rules()

    def add_host(self, name: str) -> list[str]:
        """Returns the words to put before a command that is to run there."""
        subnet = f"10.77.{len(self._addresses)}"
        self._addresses[name] = f"{subnet}.2"
        namespace = self._directory / name
        namespace.touch()
        _run("unshare", f"--net={namespace}", "true")
        enter = ["nsenter", f"--net={namespace}"]
        router = f"""link add name {name} up type veth peer name eth0 netns {namespace}
            address add {subnet}.1/24 dev {name}"""
        host = f"""link set lo up
            link set eth0 up
            address add {subnet}.2/24 dev eth0
            route add default via {subnet}.1"""
        _run("ip", "-batch", "-", script=router)
        _run(*enter, "ip", "-batch", "-", script=host)
        with (self._directory / "hosts").open("a") as hosts:
            hosts.write(f"{subnet}.2 {name}\n")
        return enter

    def block(self, senders: Iterable[str], receivers: Iterable[str]) -> None:
        """Drops packets in this one direction, without a word to either side."""
        sources, targets = (
            ", ".join(self._addresses[name] for name in names) for names in (senders, receivers)
        )
        match = f"ip saddr {{ {sources} }} ip daddr {{ {targets} }}"
        _run("nft", f"add rule ip faults forward {match} counter name dropped drop")

    def dropped(self) -> int:
        """How many packets have been dropped since the last healing."""
        listing = json.loads(_run("nft", "--json", "list counter ip faults dropped"))
        return int(listing["nftables"][-1]["counter"]["packets"])

    def remove_rules(self) -> None:
        _run("nft", NO_RULES)

    @contextlib.contextmanager
    def throttled(self, names: Sequence[str], kilobits: int) -> Iterator[None]:
        """Limits what each of the hosts receives in a second, beyond a burst of 16 KiB."""
        bucket = ["tbf", "rate", f"{kilobits}kbit", "burst", "16k", "latency", "1s"]
        for name in names:
            _run("tc", "qdisc", "add", "dev", name, "root", *bucket)
        yield
        for name in names:
            _run("tc", "qdisc", "delete", "dev", name, "root")

    def is_congested(self, name: str) -> bool:
        """Whether a throttled host has been sent more than it may receive."""
        (bucket,) = json.loads(_run("tc", "-json", "-statistics", "qdisc", "show", "dev", name))
        return bool(bucket["overlimits"])
