import re
import shlex
import subprocess
from pathlib import Path

from deploy import compose
from deploy.machine import DEPLOY, PROGRAM, MachineTest, Server, fetch, run

INSTALLED = "/usr/local/bin/fieldstone"
CLUSTER_FILE = """
kafka:
  prefix: systemd
  replication_factor: 1
  client: {bootstrap.servers: "kafka:9092", sasl.username: "${KAFKA_NAME}"}
shards: [["127.0.0.1:7701", "127.0.0.1:7702"]]
"""


class SystemdTest(MachineTest):
    def copy_units(self) -> list[Path]:
        units = []
        for unit in DEPLOY.glob("*.service"):
            # systemd-analyze checks that the program exists, and a template only as an instance.
            copy = self.directory / unit.name.replace("@", "@7701")
            copy.write_text(unit.read_text().replace(INSTALLED, str(PROGRAM)))
            units.append(copy)
        return units

    def test_the_units_are_valid(self) -> None:
        units = self.copy_units()
        done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
        # Unknown settings get only a warning.
        self.assertEqual((len(units), done.returncode, done.stderr), (4, 0, ""))

    def test_no_dynamic_user_is_named_like_the_static_group(self) -> None:
        for unit in self.copy_units():
            with self.subTest(unit.name):
                # At this log level it prints the effective settings, derived names included.
                dump = run("env", "SYSTEMD_LOG_LEVEL=debug", "systemd-analyze", "verify", unit)
                settings = dict(re.findall(r"^\s+(User|Group|DynamicUser): (.*)$", dump, re.M))
                self.assertEqual(settings["DynamicUser"], "yes")
                self.assertEqual(settings["Group"], "fieldstone")
                self.assertRegex(settings["User"], r"^fieldstone-\w+$")

    def test_restarts_have_no_start_limit(self) -> None:
        for unit in self.copy_units():
            unit_section = unit.read_text().partition("[Service]")[0]
            self.assertIn("StartLimitIntervalSec=0", unit_section.splitlines(), unit.name)

    def service(self, name: str, files: dict[str, dict[str, str]]) -> Server:
        """Expands a unit's command as systemd would, given the environment files that exist."""
        template, at, instance = name.partition("@")
        unit = (DEPLOY / f"{template}{at}.service").read_text()
        unit = unit.replace("\\\n", " ").replace("%i", instance)
        mounts = {"/etc/fieldstone": self.new_directory("etc")}
        environment: dict[str, str] = {}
        for key, value in re.findall(r"^(\w+)=(.*)$", unit, re.MULTILINE):
            if key == "Environment":
                environment.update(word.partition("=")[::2] for word in shlex.split(value))
            elif key == "EnvironmentFile":
                file = value.rpartition("/")[2]
                environment.update(files.get(file, {}) if value.startswith("-") else files[file])
            elif key == "StateDirectory":
                environment["STATE_DIRECTORY"] = f"/var/lib/{value}"
                mounts[f"/var/lib/{value}"] = self.new_directory(name)
            elif key == "ExecStart":
                program, *words = shlex.split(value)
        self.assertEqual(program, INSTALLED)
        arguments = []
        for word in words:
            if re.fullmatch(r"\$\w+", word):
                arguments += environment[word[1:]].split()
            else:
                arguments.append(re.sub(r"\$\{(\w+)\}", lambda m: environment[m[1]], word))
        return Server("127.0.0.1", arguments, mounts, environment)

    def check(self, servers: list[Server]) -> None:
        self.start(servers)
        self.fill(self.addresses["127.0.0.1:7700"])
        for address in list(self.processes):
            self.stop(address)

    def test_replicas_and_a_broker_share_a_cluster_file(self) -> None:
        files = {
            "kafka.env": {"KAFKA_NAME": "fieldstone"},
            "replica-7701.env": {"SHARD_NUMBER": "0"},
            "replica-7702.env": {"SHARD_NUMBER": "0"},
        }
        names = ["fieldstone-replica@7701", "fieldstone-replica@7702", "fieldstone-broker"]
        servers = [self.service(name, files) for name in names]
        self.addresses["kafka:9092"] = compose.kafka_address()
        self.reserve(servers)
        self.publish(CLUSTER_FILE, self.new_directory("etc"))
        self.check(servers)

    def test_a_broker_takes_its_shards_as_flags(self) -> None:
        files = {"broker.env": {"SHARDS": "--shard 127.0.0.1:7701"}}
        servers = [self.service(n, files) for n in ("fieldstone-shard@7701", "fieldstone-broker")]
        self.reserve(servers)
        self.start(servers)
        for server in servers:
            self.assertIn("process_", fetch(f"http://{self.metrics_address(server)}/metrics"))
        self.check(servers)

    def test_the_secured_settings_work(self) -> None:
        etc = self.new_directory("etc")
        run(DEPLOY / "make-certificates", etc)
        create = ["key", "create", "root", "--keys", str(etc / "keys"), "--scope", "admin"]
        (etc / "root.key").write_text(run(PROGRAM, *create))
        scraper = etc / "metrics.key"
        scraper.write_text(run(PROGRAM, "key", "create", "metrics", "--keys", etc / "metrics-keys"))
        self.use_credentials(etc / "ca.pem", etc / "root.key")
        files = {}
        for file in DEPLOY.glob("secured/*.env"):
            words = shlex.split(file.read_text().replace("\\\n", ""), comments=True)
            files[file.name] = dict(word.split("=", 1) for word in words)
        servers = [self.service(n, files) for n in ("fieldstone-shard@7701", "fieldstone-broker")]
        self.reserve(servers)
        self.publish('shards: [["127.0.0.1:7701"]]', etc)
        self.start(servers)
        self.check_secured(servers, self.addresses["127.0.0.1:7700"])
        self.check_metrics(servers, self.authorities_in(etc), scraper)
        self.check(servers)
