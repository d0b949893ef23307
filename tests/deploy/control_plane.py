"""A Kubernetes control plane on loopback, with a stand-in for the kubelet and no containers."""

import contextlib
import datetime
import json
import secrets
import ssl
import threading
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cluster.kafka import free_ports
from cluster.process import Process, wait_for
from cluster.scenario import make_certificate

from deploy.machine import run

CONTROLLERS = "deployment,replicaset,statefulset,endpointslice,garbagecollector,serviceaccount"
NODE = "node"
Resource = dict[str, Any]


class ControlPlane:
    """etcd, kube-apiserver and kube-controller-manager, for an IPv6-only cluster."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._kubeconfig = directory / "kubeconfig"
        self._certificate, self._key = make_certificate(directory, "api-server")
        self._token = secrets.token_hex()
        (self._port,) = free_ports(1)
        trust = ssl.create_default_context(cafile=self._certificate)
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )

    @contextlib.contextmanager
    def run_servers(self) -> Iterator[None]:
        self._write_kubeconfig()
        tokens = self._directory / "tokens.csv"
        tokens.write_text(f"{self._token},admin,admin,system:masters\n")
        client_url, peer_url = (f"http://127.0.0.1:{port}" for port in free_ports(2))
        etcd = {
            "data-dir": self._directory / "etcd",
            "listen-client-urls": client_url,
            "advertise-client-urls": client_url,
            "listen-peer-urls": peer_url,
            "initial-advertise-peer-urls": peer_url,
            "initial-cluster": f"default={peer_url}",
        }
        api_server = {
            "etcd-servers": client_url,
            "bind-address": "127.0.0.1",
            "secure-port": self._port,
            # Never contacted: no reconciler publishes it. It must be of the Services' family.
            "advertise-address": "2001:db8::1",
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "2001:db8:1::/112",
            "tls-cert-file": self._certificate,
            "tls-private-key-file": self._key,
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            "service-account-issuer": "tests",
            "service-account-key-file": self._certificate,
            "service-account-signing-key-file": self._key,
        }
        controller_manager = {
            "kubeconfig": self._kubeconfig,
            "controllers": CONTROLLERS,
            "leader-elect": "false",
            "secure-port": 0,
        }
        with contextlib.ExitStack() as stack:

            def launch(program: str, flags: dict[str, Any]) -> Process:
                command = [program, *(f"--{name}={value}" for name, value in flags.items())]
                process = Process(program, command, self._directory / f"{program}.log", "")
                stack.callback(process.close)
                process.launch()
                return process

            servers = [launch("etcd", etcd), launch("kube-apiserver", api_server)]

            def is_ready() -> bool:
                for server in servers:
                    server.assert_alive()
                with contextlib.suppress(OSError):
                    return bool(self._send("GET", "/readyz"))
                return False

            wait_for("the API server to be ready", is_ready)
            self.call_api("POST", "/api/v1/nodes", {"metadata": {"name": NODE}})
            launch("kube-controller-manager", controller_manager)
            yield

    def _write_kubeconfig(self) -> None:
        cluster = {
            "server": f"https://127.0.0.1:{self._port}",
            "certificate-authority": str(self._certificate),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "tests", "cluster": cluster}],
            "users": [{"name": "tests", "user": {"token": self._token}}],
            "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests"}}],
            "current-context": "tests",
        }
        self._kubeconfig.touch(0o600)
        self._kubeconfig.write_text(json.dumps(config))

    def run_client(self, program: str, *arguments: str | Path, stdin: str = "") -> str:
        """Runs helm or kubectl against this control plane, whatever the environment names."""
        cache = f"KUBECACHEDIR={self._directory / 'cache'}"
        return run(
            "env", cache, program, f"--kubeconfig={self._kubeconfig}", *arguments, stdin=stdin
        )

    def call_api(self, method: str, path: str, body: Resource | None = None) -> Resource:
        return dict(json.loads(self._send(method, path, body)))

    def _send(self, method: str, path: str, body: Resource | None = None) -> bytes:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            f"https://127.0.0.1:{self._port}{path}",
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self._token}", "Content-Type": content_type},
            method=method,
        )
        with self._opener.open(request, timeout=60) as response:
            return bytes(response.read())


def is_pod_ready(pod: Resource) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


class FakeKubelet:
    """Schedules a namespace's pods, and reports them running and, unless told otherwise, ready."""

    def __init__(self, control_plane: ControlPlane, namespace: str) -> None:
        self.unready_pods: frozenset[str] = frozenset()
        self.unready_images: frozenset[str] = frozenset()
        self._api = control_plane
        self._pods_path = f"/api/v1/namespaces/{namespace}/pods"
        self._addresses: dict[str, str] = {}
        self._stopped = threading.Event()

    @contextlib.contextmanager
    def run_thread(self) -> Iterator["FakeKubelet"]:
        thread = threading.Thread(target=self._sync_until_stopped)
        thread.start()
        try:
            yield self
        finally:
            self._stopped.set()
            thread.join()

    def list_pods(self) -> dict[str, Resource]:
        pods = self._api.call_api("GET", self._pods_path)["items"]
        return {pod["metadata"]["name"]: pod for pod in pods}

    def _sync_until_stopped(self) -> None:
        while not self._stopped.wait(0.2):
            for name, pod in self.list_pods().items():
                # The pod may have been deleted or replaced since it was listed.
                with contextlib.suppress(urllib.error.HTTPError):
                    self._sync_pod(name, pod)

    def _sync_pod(self, name: str, pod: Resource) -> None:
        path = f"{self._pods_path}/{name}"
        image = pod["spec"]["containers"][0]["image"]
        ready = name not in self.unready_pods and image not in self.unready_images
        if "deletionTimestamp" in pod["metadata"]:
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
            self._api.call_api("DELETE", path, options)
        elif "nodeName" not in pod["spec"]:
            binding = {"metadata": {"name": name}, "target": {"name": NODE}}
            self._api.call_api("POST", f"{path}/binding", binding)
        elif pod["status"]["phase"] != "Running" or is_pod_ready(pod) != ready:
            self._report_status(pod["metadata"], ready)

    def _report_status(self, metadata: Resource, ready: bool) -> None:
        uid = metadata["uid"]
        address = self._addresses.setdefault(uid, f"2001:db8:2::{len(self._addresses) + 1:x}")
        # Backdated, so that minReadySeconds has already passed.
        since = datetime.datetime.now(datetime.UTC) - datetime.timedelta(hours=1)
        condition = {"type": "Ready", "status": str(ready), "lastTransitionTime": since.isoformat()}
        status = {
            "phase": "Running",
            "conditions": [condition],
            "podIP": address,
            "podIPs": [{"ip": address}],
        }
        patch = {"metadata": {"uid": uid}, "status": status}
        self._api.call_api("PATCH", f"{self._pods_path}/{metadata['name']}/status", patch)
