"""The Compose file as Compose reads it, and the Kafka that it configures."""

import atexit
import functools
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from cluster import kafka

from deploy.machine import DEPLOY, run


@functools.cache
def services() -> dict[str, Any]:
    file = DEPLOY / "compose/compose.yaml"
    config = json.loads(run("docker-compose", "--file", file, "config", "--format", "json"))
    return dict(config["services"])


class _ComposeKafka(kafka.Node):
    def properties(self) -> dict[str, str]:
        service = services()["kafka"]
        path_mapping = {
            "kafka:9092": self.address,
            "kafka:9093": self.controllers[0],
            service["volumes"][0]["target"]: str(self.data),
        }
        properties = dict(kafka.LIGHT)
        for name, value in service["environment"].items():
            for theirs, ours in path_mapping.items():
                value = value.replace(theirs, ours)
            properties[name.removeprefix("KAFKA_").lower().replace("_", ".")] = value
        return properties


@functools.cache
def kafka_address() -> str:
    """Starts one Kafka for all the tests, with the Compose file's settings."""
    directory = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, directory)
    node = _ComposeKafka.on_loopback(directory)
    process = node.start()
    atexit.register(process.wait)
    atexit.register(process.kill)
    return node.address
