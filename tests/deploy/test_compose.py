import os
from pathlib import Path

from cluster import kafka

from deploy import compose
from deploy.machine import DEPLOY, PROGRAM, ROOT, MachineTest, Server, fetch, ranking, run


class ComposeTest(MachineTest):
    def test_publishes_only_the_broker_and_only_on_loopback(self) -> None:
        services = compose.services()
        published = {(n, p["host_ip"]) for n, s in services.items() for p in s.get("ports", [])}
        self.assertEqual(published, {("broker", "127.0.0.1")})
        for name, service in services.items():
            if service.get("read_only"):
                self.assertEqual(service["tmpfs"], ["/tmp"], name)
        build = services["broker"]["build"]
        self.assertEqual(Path(build["context"]), ROOT)
        self.assertTrue((ROOT / build["dockerfile"]).is_file())
        tested_version = services["kafka"]["image"].rpartition(":")[2]
        self.assertIn(f"<version>{tested_version}</version>", kafka.POM.read_text())

    def test_its_cluster_takes_a_copy_and_outlives_a_replica_of_each_shard(self) -> None:
        config, secrets = self.new_directory("config"), self.directory / "secrets"
        run("env", f"PATH={PROGRAM.parent}:{os.defpath}", DEPLOY / "compose/prepare", secrets)
        self.use_credentials(secrets / "ca.pem", secrets / "admin.key")
        binds = {
            str(DEPLOY / "compose/cluster"): config,
            **{str(DEPLOY / "compose/secrets" / n): secrets / n for n in ("broker", "shard")},
        }
        servers = []
        for name, service in compose.services().items():
            if name == "kafka":
                continue
            mounts = {
                each["target"]: binds.get(each["source"]) or self.new_directory(each["source"])
                for each in service["volumes"]
            }
            arguments = (service["entrypoint"] or ["fieldstone"])[1:] + service["command"]
            servers.append(Server(name, arguments, mounts))
        broker = compose.services()["broker"]
        self.addresses["kafka:9092"] = compose.kafka_address()
        self.reserve(servers)
        self.publish(Path(broker["volumes"][0]["source"], "cluster.yaml").read_text(), config)
        self.start(servers)

        rpc, http, _ = (self.addresses[f"broker:{port['target']}"] for port in broker["ports"])
        expected = self.fill(rpc)
        health_check = broker["healthcheck"]["test"][2:]
        health_check = [word.replace("/run/secrets", f"{secrets}/broker") for word in health_check]
        run(PROGRAM, *(word.replace("127.0.0.1:7700", rpc) for word in health_check))
        self.check_secured(servers, rpc)
        self.check_metrics(servers, self.authorities_in(secrets), secrets / "metrics.key")
        self.assertIn("Fieldstone", fetch(f"https://{http}/", secrets / "ca.pem"))
        # The containers' user is not the files' owner.
        for file in (*secrets.glob("broker/*"), *secrets.glob("shard/*")):
            self.assertEqual(file.stat().st_mode & 0o777, 0o644, file)
        self.stop("shard-0a:7701")
        self.stop("shard-1b:7701")
        self.assertEqual(ranking(*self.at(rpc)), expected)
