"""Installs, upgrades and rolls back the chart on a real API server and controller manager."""

import base64
import json
import re
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path
from typing import ClassVar

from cluster.process import wait_for

from deploy.control_plane import ControlPlane, FakeKubelet, Resource, is_pod_ready
from deploy.machine import DEPLOY, PROGRAM, run

CHART = DEPLOY / "helm/fieldstone"
FIRST, SECOND = "search-shard-0-0", "search-shard-0-1"
GENERATED_SECRETS = {
    f"search-{suffix}"
    for suffix in ("tls", "node-tls", "keys", "admin-key", "metrics-keys", "metrics-key")
}


class KubernetesTest(unittest.TestCase):
    """Each test has a namespace, for a release "search" of one shard with two replicas."""

    api: ClassVar[ControlPlane]

    @classmethod
    def setUpClass(cls) -> None:
        cls.api = ControlPlane(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.enterClassContext(cls.api.run_servers())

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        namespace = {"metadata": {"generateName": "test-"}}
        created = self.api.call_api("POST", "/api/v1/namespaces", namespace)
        self.namespace = created["metadata"]["name"]
        self.kubelet = self.enterContext(FakeKubelet(self.api, self.namespace).run_thread())

    def run_client(self, program: str, *arguments: str | Path, stdin: str = "") -> str:
        return self.api.run_client(program, "--namespace", self.namespace, *arguments, stdin=stdin)

    def deploy(self, tag: str, *flags: str, chart: Path = CHART) -> None:
        values = {
            "image": {"tag": tag},
            "kafka": {"bootstrapServers": "kafka:9092"},
            "shards": {"count": 1},
        }
        command = ["upgrade", "--install", "search", str(chart), "--values", "-", *flags]
        self.run_client("helm", *command, stdin=json.dumps(values))

    def list_resources(self, group: str, kind: str) -> list[Resource]:
        path = f"/{group}/namespaces/{self.namespace}/{kind}"
        return list(self.api.call_api("GET", path)["items"])

    def get_secrets(self) -> dict[str, dict[str, str]]:
        secrets = self.list_resources("api/v1", "secrets")
        return {s["metadata"]["name"]: s["data"] for s in secrets if s["type"] == "Opaque"}

    def get_replicas(self) -> dict[str, tuple[str, bool]]:
        """By pod name, its image tag and whether it is ready."""
        return {
            name: (pod["spec"]["containers"][0]["image"].partition(":")[2], is_pod_ready(pod))
            for name, pod in self.kubelet.list_pods().items()
            if name in (FIRST, SECOND) and "deletionTimestamp" not in pod["metadata"]
        }

    def wait_for_replicas(self, expected: dict[str, tuple[str, bool]]) -> None:
        """Returns once the StatefulSet controller has acted on that state, and left it as it is."""

        def is_observed() -> bool:
            (stateful_set,) = self.list_resources("apis/apps/v1", "statefulsets")
            status = stateful_set["status"]
            return bool(
                status.get("observedGeneration") == stateful_set["metadata"]["generation"]
                and status["replicas"] == len(expected)
                and status.get("readyReplicas", 0) == sum(ready for _, ready in expected.values())
                and self.get_replicas() == expected
            )

        try:
            wait_for(f"the replicas {expected}", is_observed, seconds=60)
        except AssertionError as timeout:
            raise AssertionError(f"{timeout}: they are {self.get_replicas()}") from None

    def get_replica_uids(self) -> list[str]:
        pods = self.kubelet.list_pods()
        return [pods[name]["metadata"]["uid"] for name in (FIRST, SECOND)]

    def list_endpoints(self, service: str) -> set[str]:
        """The pods to whose addresses the cluster's DNS or proxy would send clients."""
        return {
            endpoint["targetRef"]["name"]
            for each in self.list_resources("apis/discovery.k8s.io/v1", "endpointslices")
            if each["metadata"]["labels"]["kubernetes.io/service-name"] == service
            for endpoint in each["endpoints"] or []
            if endpoint["conditions"]["ready"]
        }

    def replace_admin_key(self) -> None:
        """Revokes the generated key as deploy/README.md describes, and deletes its Secret."""
        keys = self.directory / "keys"
        keys.write_bytes(base64.b64decode(self.get_secrets()["search-keys"]["keys"]))
        run(PROGRAM, "key", "create", "successor", "--keys", keys, "--scope", "admin")
        run(PROGRAM, "key", "revoke", "admin", "--keys", keys)
        create = ["create", "secret", "generic", "search-keys", "--from-file", str(keys)]
        manifest = self.run_client("kubectl", *create, "--dry-run=client", "-o", "yaml")
        self.run_client("kubectl", "apply", "-f", "-", stdin=manifest)
        self.run_client("kubectl", "delete", "secret", "search-admin-key")
        self.assertNotIn(b"name=admin", base64.b64decode(self.get_secrets()["search-keys"]["keys"]))

    def test_a_rollout_never_stops_the_only_ready_replica(self) -> None:
        self.deploy("1", "--wait")
        self.kubelet.unready_pods = frozenset([FIRST])
        self.wait_for_replicas({FIRST: ("1", False), SECOND: ("1", True)})
        uids = self.get_replica_uids()

        self.deploy("2")
        self.wait_for_replicas({FIRST: ("1", False), SECOND: ("1", True)})
        self.assertEqual(self.get_replica_uids(), uids)

        # The first has rebuilt. The second is replaced, and is slow to catch up.
        self.kubelet.unready_pods = frozenset([SECOND])
        self.wait_for_replicas({FIRST: ("1", True), SECOND: ("2", False)})
        self.kubelet.unready_pods = frozenset()
        self.wait_for_replicas({FIRST: ("2", True), SECOND: ("2", True)})

    def test_a_rollback_undoes_a_rollout_whose_pod_never_became_ready(self) -> None:
        self.deploy("1", "--wait")
        first_uid, _ = self.get_replica_uids()
        self.kubelet.unready_images = frozenset(["fieldstone:broken"])
        self.deploy("broken")
        self.wait_for_replicas({FIRST: ("1", True), SECOND: ("broken", False)})

        self.run_client("helm", "rollback", "search")
        self.wait_for_replicas({FIRST: ("1", True), SECOND: ("broken", False)})
        self.run_client("kubectl", "delete", "pod", SECOND)
        self.wait_for_replicas({FIRST: ("1", True), SECOND: ("1", True)})
        self.assertEqual(self.get_replica_uids()[0], first_uid)

    def test_services_list_ready_brokers_and_all_replicas(self) -> None:
        self.deploy("1", "--wait")
        services = {s["metadata"]["name"]: s for s in self.list_resources("api/v1", "services")}
        self.assertEqual(services["search-brokers"]["spec"]["clusterIP"], "None")
        self.assertEqual(services["search"]["spec"]["ipFamilies"], ["IPv6"])
        serving, draining = sorted(self.kubelet.list_pods().keys() - {FIRST, SECOND})
        wait_for(
            "both brokers", lambda: self.list_endpoints("search-brokers") == {serving, draining}
        )

        # No replica is ready during an outage of Kafka.
        self.kubelet.unready_pods = frozenset([FIRST, SECOND])
        self.wait_for_replicas({FIRST: ("1", False), SECOND: ("1", False)})
        self.kubelet.unready_pods = frozenset([FIRST, SECOND, draining])
        wait_for("one broker", lambda: self.list_endpoints("search-brokers") == {serving})
        self.assertEqual(self.list_endpoints("search-shards"), {FIRST, SECOND})

    def test_upgrades_and_rollbacks_restore_no_revoked_key_or_replaced_certificate(self) -> None:
        # Helm 4 applies manifests on the server, and Helm 3 merges them on the client.
        for server_side in ("true", "false"):
            with self.subTest(server_side=server_side):
                self.deploy("1", f"--server-side={server_side}")
                generated = self.get_secrets()
                self.assertEqual(generated.keys(), GENERATED_SECRETS)
                self.replace_admin_key()
                self.run_client("kubectl", "delete", "secret", "search-node-tls")
                expected_keys = self.get_secrets()["search-keys"]
                self.deploy("2")
                expected = self.get_secrets()
                self.assertEqual(expected["search-keys"], expected_keys)
                self.assertEqual(expected["search-tls"], generated["search-tls"])
                self.assertNotEqual(expected["search-node-tls"], generated["search-node-tls"])
                self.assertNotIn("search-admin-key", expected)

                self.run_client("helm", "rollback", "search", "1")
                self.assertEqual(self.get_secrets(), expected)
                self.run_client("helm", "uninstall", "search")
                self.assertEqual(self.get_secrets(), expected)
                self.run_client("kubectl", "delete", "secret", "--all")

    def make_previous_chart(self) -> Path:
        """The chart as it was in 0.1.0: Parallel pods, and the Secrets in the manifest."""
        chart = self.directory / "previous"
        shutil.copytree(CHART, chart)
        for name, pattern, replacement in (
            ("shards.yaml", '"OrderedReady"', '"Parallel"'),
            ("secrets.yaml", r"  annotations:\n(    helm\.sh/.*\n)+", ""),
        ):
            template = chart / "templates" / name
            text, count = re.subn(pattern, replacement, template.read_text())
            self.assertEqual(count, 1, name)
            template.write_text(text)
        return chart

    def test_a_release_of_the_previous_chart_upgrades_with_the_printed_command(self) -> None:
        self.deploy("1", "--wait", chart=self.make_previous_chart())
        self.replace_admin_key()
        expected_secrets = self.get_secrets()
        self.kubelet.unready_pods = frozenset([FIRST])
        self.wait_for_replicas({FIRST: ("1", False), SECOND: ("1", True)})
        uids = self.get_replica_uids()

        with self.assertRaisesRegex(AssertionError, "cannot be changed in place") as refusal:
            self.deploy("2")
        (arguments,) = re.findall(r"upgrade again: kubectl (.*)", str(refusal.exception))
        self.api.run_client("kubectl", *shlex.split(arguments))
        self.deploy("2")
        self.wait_for_replicas({FIRST: ("1", False), SECOND: ("1", True)})
        self.assertEqual(self.get_replica_uids(), uids)
        self.kubelet.unready_pods = frozenset()
        self.wait_for_replicas({FIRST: ("2", True), SECOND: ("2", True)})
        self.assertEqual(self.get_secrets(), expected_secrets)

        # The first revision's manifest still holds the revoked key.
        superseded = "owner=helm,name=search,status=superseded"
        self.run_client("kubectl", "delete", "secret", "--selector", superseded)
        with self.assertRaisesRegex(AssertionError, "no 1 version"):
            self.run_client("helm", "rollback", "search", "1")
