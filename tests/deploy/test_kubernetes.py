"""The manifests, against Kubernetes' schemas; and their containers' commands, run with what a kubelet would mount."""

import asyncio
import signal
import socket

import aiohttp
import yaml

from stack.jvm import free_ports
from tests.deploy.support import DEPLOY, answers, status
from tests.fixtures.daemon import TASKWARDEN, eventually, logged, process
from tests.fixtures.machine import run

FOLDER = DEPLOY / "kubernetes"
RESOURCES = [FOLDER / name for name in yaml.safe_load((FOLDER / "kustomization.yaml").read_text())["resources"]]
MANIFESTS = {manifest["kind"]: manifest for path in RESOURCES for manifest in [yaml.safe_load(path.read_text())]}


def container(kind):
    return MANIFESTS[kind]["spec"]["template"]["spec"]["containers"][0]


def test_the_manifests_fit_the_schemas():
    report = run(TASKWARDEN.with_name("kubernetes-validate"), "--strict", *RESOURCES)

    assert report.count(" passed for ") == len(RESOURCES)


def test_every_selector_picks_the_daemon_and_not_the_migration():
    daemon, migration = (MANIFESTS[kind]["spec"]["template"]["metadata"]["labels"] for kind in ("Deployment", "Job"))
    monitor = yaml.safe_load((FOLDER / "pod-monitor.yaml").read_text())
    for manifest in (MANIFESTS["Deployment"], MANIFESTS["Service"], MANIFESTS["PodDisruptionBudget"], monitor):
        selector = manifest["spec"]["selector"]
        wanted = selector.get("matchLabels", selector).items()
        assert wanted <= daemon.items()
        assert not wanted <= migration.items()


class Node:
    """A folder that stands for the containers' root."""

    def __init__(self, root, url, settings=""):
        self._root = root
        self._address = f"127.0.0.1:{free_ports(1)[0]}"
        self.url = f"http://{self._address}"
        template = (FOLDER / "taskwarden.toml").read_text().replace("# timezone", "timezone")
        files = {"settings": ("taskwarden.toml", template + settings), "secrets": ("database__url", url)}
        for mount in container("Deployment")["volumeMounts"]:
            if mount["name"] in files:
                self._mount(root / mount["mountPath"][1:], *files[mount["name"]])

    @staticmethod
    def _mount(folder, name, text):
        """A kubelet links each key into a hidden folder, so that it can swap them all at once."""
        (version := folder / "..2027_01_01_00_00_00.1").mkdir(parents=True)
        (version / name).write_text(text)
        (folder / "..data").symlink_to(version.name)
        (folder / name).symlink_to(f"..data/{name}")

    def start(self, kind):
        variables = {variable["name"]: f"{self._root}{variable['value']}" for variable in container(kind)["env"]}
        return process(self._root, *container(kind)["args"], TASKWARDEN_HTTP__LISTEN=self._address, **variables)

    def probe(self, name):
        return self.url + container("Deployment")[f"{name}Probe"]["httpGet"]["path"]

    async def assert_alive_and_unready(self):
        assert [await status(self.probe(name)) for name in ("startup", "liveness", "readiness")] == [200, 200, 503]
        async with aiohttp.ClientSession(self.url) as http:
            assert "taskwarden_database_up 0.0" in await (await http.get("/metrics")).text()


async def test_a_pod_lives_through_outages_even_if_it_starts_in_one(own_postgres, tmp_path, nowhere):
    kafka = f'[listeners.kafka]\nbootstrap_servers = "{nowhere}"\ntopics = ["e"]'
    node = Node(tmp_path, own_postgres.url(), kafka)
    own_postgres.stop()
    async with node.start("Deployment") as pod:
        assert "Cannot connect" in (await logged(pod, "waiting_to_start"))["cause"]
        await node.assert_alive_and_unready()

        own_postgres.start()
        while "taskwarden migrate" not in (await logged(pod, "waiting_to_start"))["cause"]:
            pass
        await node.assert_alive_and_unready()

        async with node.start("Job") as migration:
            assert await migration.wait() == 0
        await logged(pod, "kafka_unavailable")
        await eventually(answers(node.probe("readiness"), 200))

        own_postgres.stop()
        await logged(pod, "loop_paused")
        await node.assert_alive_and_unready()

        own_postgres.start()
        await eventually(answers(node.probe("readiness"), 200))
        pod.send_signal(signal.SIGTERM)
        assert await pod.wait() == 0


async def test_a_pod_that_waits_for_a_silent_database_stops_at_once(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        node = Node(tmp_path, f"postgresql://taskwarden@127.0.0.1:{silent.getsockname()[1]}/engine")
        async with node.start("Deployment") as pod:
            await eventually(answers(node.probe("liveness"), 200))
            pod.send_signal(signal.SIGTERM)

            assert await asyncio.wait_for(pod.wait(), 30) == 0
            assert await pod.stderr.read() == b""  # so its first attempt was not waited out


async def test_a_wrong_setting_is_not_waited_for(tmp_path):
    async with Node(tmp_path, "postgresql://taskwarden@127.0.0.1:port/engine").start("Deployment") as pod:
        assert await pod.wait() == 2
        assert b"database.url" in await pod.stderr.read()
