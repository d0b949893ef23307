import base64
import json
import socket
import sys
from typing import Any

import yaml  # type: ignore[import-untyped]

from deploy import compose
from deploy.machine import DEPLOY, PROGRAM, MachineTest, Server, ranking, run

CHART = DEPLOY / "helm/fieldstone"
# Those of the chart's oldest Kubernetes.
SCHEMAS = "1.30"
SECRETS = {"kafka-login": {"KAFKA_PASSWORD": "not needed"}}
KAFKA = {
    "bootstrapServers": "kafka:9092",
    "client": {"sasl.password": "${KAFKA_PASSWORD}", "socket.keepalive.enable": True},
    "topic": {"delete.retention.ms": 1209600000},
    "replicationFactor": 1,
    "envSecret": "kafka-login",
}
# Runs its arguments as on a kernel that was booted with ipv6.disable=1.
WITHOUT_IPV6 = """
import errno, os, seccomp, socket, sys
rules = seccomp.SyscallFilter(seccomp.ALLOW)
is_ipv6 = seccomp.Arg(0, seccomp.EQ, socket.AF_INET6)
rules.add_rule(seccomp.ERRNO(errno.EAFNOSUPPORT), "socket", is_ipv6)
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""
Manifests = list[dict[str, Any]]


def template(values: dict[str, Any]) -> str:
    command = ["helm", "template", "search", str(CHART), "--namespace", "shop", "--values", "-"]
    return run(*command, stdin=json.dumps(values))


def render(values: dict[str, Any]) -> Manifests:
    return list(yaml.safe_load_all(template(values)))


def of_kind(manifests: Manifests, *kinds: str) -> Manifests:
    return [manifest for manifest in manifests if manifest["kind"] in kinds]


def selected(manifests: Manifests, labels: dict[str, str]) -> list[str]:
    """The workloads whose pods have the labels."""
    return sorted(
        workload["metadata"]["name"]
        for workload in of_kind(manifests, "StatefulSet", "Deployment")
        if labels.items() <= workload["spec"]["template"]["metadata"]["labels"].items()
    )


class HelmTest(MachineTest):
    def test_extra_arguments_replace_the_default_drain_delay(self) -> None:
        for extra_arguments, expected in ([], "5s"), (["--drain-delay=30s"], "30s"):
            manifests = render({"kafka": KAFKA, "brokers": {"extraArgs": extra_arguments}})
            (brokers,) = of_kind(manifests, "Deployment")
            arguments = brokers["spec"]["template"]["spec"]["containers"][0]["args"]
            delays = [argument for argument in arguments if "--drain-delay" in argument]
            self.assertEqual(delays, [f"--drain-delay={expected}"])

    def test_is_valid_for_helm_and_kubernetes(self) -> None:
        run("helm", "lint", "--strict", CHART, "--set", "kafka.bootstrapServers=kafka:9092")
        every_option = {
            "image": {"tag": "1", "pullSecrets": [{"name": "registry"}]},
            "kafka": {**KAFKA, "filesSecret": "certificates"},
            "shards": {
                "count": 1,
                "storage": {"className": "fast"},
                "antiAffinity": "preferred",
                "tolerations": [{"key": "search", "operator": "Exists"}],
                "extraArgs": ["--no-merge"],
            },
            "brokers": {"antiAffinity": "required", "nodeSelector": {"pool": "search"}},
            "networkPolicy": {
                "clients": [{"ipBlock": {"cidr": "192.0.2.0/24"}}],
                "scrapers": [{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}],
            },
            "security": {
                "tlsSecret": "public",
                "nodeSecret": "nodes",
                "keysSecret": "keys",
                "metricsKeysSecret": "scrapers",
            },
        }
        manifests = self.directory / "manifests.yaml"
        manifests.write_text(template(every_option) + template({"shards": {"replicas": 1}}))
        report = run("kubernetes-validate", "--strict", "-k", SCHEMAS, manifests)
        self.assertEqual(report.count(" passed "), manifests.read_text().count("\nkind: "), report)

    def test_refuses_values_that_cannot_work_or_would_show_a_secret(self) -> None:
        cases: list[tuple[dict[str, Any], str]] = [
            ({}, "replicas need Kafka"),
            ({"kafka": {**KAFKA, "client": {"sasl.password": "plain"}}}, "kafka.envSecret"),
            ({"kafka": KAFKA, "shards": {"cuont": 4}}, "cuont"),
        ]
        for values, message in cases:
            with self.subTest(message), self.assertRaisesRegex(AssertionError, message):
                template(values)

    def test_selectors_pick_the_right_pods(self) -> None:
        manifests = render({"kafka": KAFKA, "shards": {"count": 2}})
        brokers, shards = ["search-broker"], ["search-shard-0", "search-shard-1"]
        for budget in of_kind(manifests, "PodDisruptionBudget"):
            labels = budget["spec"]["selector"]["matchLabels"]
            self.assertEqual(selected(manifests, labels), [budget["metadata"]["name"]])
        for workload in of_kind(manifests, "StatefulSet"):
            rules = workload["spec"]["template"]["spec"]["affinity"]["podAntiAffinity"]
            (rule,) = rules["requiredDuringSchedulingIgnoredDuringExecution"]
            labels = rule["labelSelector"]["matchLabels"]
            self.assertEqual(selected(manifests, labels), [workload["metadata"]["name"]])
        services = {
            service["metadata"]["name"]: selected(manifests, service["spec"]["selector"])
            for service in of_kind(manifests, "Service")
        }
        expected = {"search": brokers, "search-brokers": brokers, "search-shards": shards}
        self.assertEqual(services, expected)
        callers = {}
        for policy in of_kind(manifests, "NetworkPolicy"):
            rule, scraping = policy["spec"]["ingress"]
            scrapers = [{"podSelector": {"matchLabels": {"fieldstone-scraper": "search"}}}]
            self.assertEqual(scraping, {"from": scrapers, "ports": [{"port": 7781}]})
            (peer,) = rule["from"]
            for name in selected(manifests, policy["spec"]["podSelector"]["matchLabels"]):
                callers[name] = selected(manifests, peer["podSelector"]["matchLabels"])
        self.assertEqual(callers, {brokers[0]: [], shards[0]: brokers, shards[1]: brokers})

    def test_the_nodes_certificate_has_the_names_in_the_cluster_file(self) -> None:
        manifests = render({"shards": {"replicas": 1, "count": 1}})
        secrets = {each["metadata"]["name"]: each["data"] for each in of_kind(manifests, "Secret")}
        (config,) = of_kind(manifests, "ConfigMap")
        ((address,),) = yaml.safe_load(config["data"]["cluster.yaml"])["shards"]
        certificate = base64.b64decode(secrets["search-node-tls"]["tls.crt"]).decode()
        check = ["openssl", "x509", "-noout", "-checkhost", address.partition(":")[0]]
        self.assertIn("does match", run(*check, stdin=certificate))

    def test_the_public_certificate_has_the_names_of_both_broker_services(self) -> None:
        manifests = render({"shards": {"replicas": 1, "count": 1}})
        secrets = {each["metadata"]["name"]: each["data"] for each in of_kind(manifests, "Secret")}
        certificate = base64.b64decode(secrets["search-tls"]["tls.crt"]).decode()
        for host in ("search.shop.svc", "search-brokers", "search-brokers.shop.svc.cluster.local"):
            check = ["openssl", "x509", "-noout", "-checkhost", host]
            self.assertIn("does match", run(*check, stdin=certificate))

    def test_containers_have_a_writable_tmp_and_a_liveness_probe_that_ignores_lag(self) -> None:
        for workload in of_kind(render({"kafka": KAFKA}), "StatefulSet", "Deployment"):
            pod = workload["spec"]["template"]["spec"]
            (container,) = pod["containers"]
            self.assertIn({"name": "tmp", "mountPath": "/tmp"}, container["volumeMounts"])
            self.assertIn({"name": "tmp", "emptyDir": {}}, pod["volumes"])
            self.assertIn("tcpSocket", container["livenessProbe"])
            self.assertIn("tcpSocket", container["startupProbe"])

    def pods(self, workload: dict[str, Any]) -> list[Server]:
        """Does for a workload what Kubernetes would."""
        spec = workload["spec"]
        pod = spec["template"]["spec"]
        (container,) = pod["containers"]
        probe = container["readinessProbe"]["httpGet"]
        self.assertEqual(probe["path"], "/healthz")
        self.assertIn(f"--health=[::]:{probe['port']}", container["args"])
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        self.assertIn(f"--metrics=[::]:{ports['metrics']}", container["args"])
        environment = {}
        for source in container.get("envFrom", []):
            environment.update(SECRETS[source["secretRef"]["name"]])
        servers = []
        for number in range(spec["replicas"]):
            host = f"{workload['metadata']['name']}-{number}"
            volumes = {
                each["name"]: each["secret"]["secretName"]
                if "secret" in each
                else each.get("configMap", {"name": f"{host}-{each['name']}"})["name"]
                for each in pod["volumes"]
            }
            for claim in spec.get("volumeClaimTemplates", []):
                volumes[claim["metadata"]["name"]] = host
            mounts = {
                mount["mountPath"]: self.new_directory(volumes[mount["name"]])
                for mount in container["volumeMounts"]
            }
            if "serviceName" in spec:
                host += f".{spec['serviceName']}.shop.svc.cluster.local"
            servers.append(Server(host, container["args"], mounts, environment))
        return servers

    def upgrade(self, values: dict[str, Any]) -> list[str]:
        """Starts new pods and stops dropped ones, but replaces none. Returns the brokers."""
        manifests = render(values)
        for secret in of_kind(manifests, "Secret"):
            for name, data in secret["data"].items():
                file = self.new_directory(secret["metadata"]["name"]) / name
                if not file.exists():
                    file.write_bytes(base64.b64decode(data))
        self.use_credentials(
            self.directory / "search-tls/ca.crt", self.directory / "search-admin-key/key"
        )
        workloads = of_kind(manifests, "StatefulSet", "Deployment")
        servers = [server for workload in workloads for server in self.pods(workload)]
        self.reserve(servers)
        (config,) = of_kind(manifests, "ConfigMap")
        self.publish(config["data"]["cluster.yaml"], self.new_directory(config["metadata"]["name"]))
        for address in list(self.processes):
            if address.rpartition(":")[0] not in {server.host for server in servers}:
                self.stop(address)
        self.start(servers)
        self.check_secured(servers, self.addresses["search-broker-0:7700"])
        scraper = self.directory / "search-metrics-key"
        self.check_metrics(servers, scraper / "ca.crt", scraper / "key")
        return [self.addresses[f"search-broker-{number}:7700"] for number in range(2)]

    def check_growth(self, kafka: dict[str, Any], replicas: int) -> None:
        def release(shards: int) -> dict[str, Any]:
            return {"kafka": kafka, "shards": {"count": shards, "replicas": replicas}}

        first, second = self.upgrade(release(1))
        expected = self.fill(first)
        self.upgrade(release(2))
        run(PROGRAM, "reshard", *self.at(first), "--shards", "2")
        self.assertEqual(ranking(*self.at(second)), expected)
        self.assertIn("on 2 shards", run(PROGRAM, "status", *self.at(second)))
        run(PROGRAM, "reshard", *self.at(second), "--shards", "1")
        # The first broker has had no call since, to tell it that the second shard has left.
        self.upgrade(release(1))
        self.assertEqual(ranking(*self.at(first)), expected)

    def test_every_port_listens_on_ipv4_and_ipv6(self) -> None:
        self.keep_listen_hosts = True
        self.upgrade({"shards": {"count": 1, "replicas": 1}})
        for name, address in self.addresses.items():
            with self.subTest(name):
                socket.create_connection(("::1", int(address.rpartition(":")[2]))).close()

    def test_pods_start_on_a_kernel_without_ipv6(self) -> None:
        self.keep_listen_hosts = True
        self.launcher = [sys.executable, "-c", WITHOUT_IPV6]
        broker, _ = self.upgrade({"shards": {"count": 1, "replicas": 1}})
        self.fill(broker)

    def test_a_replicated_release_grows_and_shrinks(self) -> None:
        self.addresses["kafka:9092"] = compose.kafka_address()
        self.check_growth(KAFKA, replicas=2)

    def test_a_release_without_kafka_grows_and_shrinks(self) -> None:
        self.check_growth({}, replicas=1)
