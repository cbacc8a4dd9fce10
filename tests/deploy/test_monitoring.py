"""The rules and the dashboard: by promtool, and on a real Prometheus that scrapes the demo and a daemon on Kafka."""

import asyncio
import json
import re
import subprocess
from contextlib import asynccontextmanager
from datetime import timedelta

import aiohttp
import pytest
import yaml

from stack.jvm import free_ports
from taskwarden.inspection import gauges
from tests.demo.watching import FIRST_ASSIGNMENT, watched
from tests.deploy.support import DEPLOY, answers
from tests.fixtures import manual
from tests.fixtures.daemon import TASKWARDEN, eventually, serving
from tests.fixtures.machine import needs, run

RULES = DEPLOY / "prometheus/rules.yml"
ALERTS = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((DEPLOY / "grafana/taskwarden.json").read_text())
QUERIES = [
    target["expr"].replace("$job", "taskwarden").replace("$__rate_interval", "1m")
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", ())
]
SELECTOR = re.compile(r"\b(?:taskwarden_\w+|process_\w+|up\b)(?:\{[^}]*\})?")


@needs("promtool")
def test_the_rules_pass_their_own_tests():
    run("promtool", "check", "rules", "--lint-fatal", RULES)
    run("promtool", "test", "rules", RULES.with_suffix(".test.yml"))


def test_every_alert_is_seen_to_fire_and_has_its_runbook_entry():
    tests = yaml.safe_load(RULES.with_suffix(".test.yml").read_text())["tests"]
    fired = {check["alertname"] for test in tests for check in test["alert_rule_test"] if check["exp_alerts"]}
    entries = re.findall(r"^### (\w+)$", manual.page("alerts.md"), re.MULTILINE)

    assert [rule["alert"] for rule in ALERTS] == entries
    assert fired == set(entries)
    for rule in ALERTS:
        assert rule["annotations"]["runbook_url"] == f"docs/alerts.md#{rule['alert'].lower()}"


@needs("promtool")
def test_the_scrape_settings_are_valid(tmp_path):
    jobs = yaml.safe_load((DEPLOY / "prometheus/kubernetes-job.yml").read_text())
    for job in jobs:
        del job["kubernetes_sd_configs"]  # which Debian's Prometheus is built without
    (tmp_path / "kubernetes.yml").write_text(yaml.safe_dump({"scrape_configs": jobs}))

    run("promtool", "check", "config", "--syntax-only", tmp_path / "kubernetes.yml", DEPLOY / "compose/prometheus.yml")


class Prometheus:
    def __init__(self, http):
        self._http = http

    async def get(self, path, **parameters):
        async with self._http.get(f"/api/v1/{path}", params=parameters) as answer:
            body = await answer.json()
        assert body["status"] == "success", (parameters, body)
        return body["data"]

    async def query(self, expression):
        return (await self.get("query", query=expression))["result"]

    async def unknown_in(self, expressions):
        """A misspelt metric or label is no error to Prometheus: it only selects nothing."""
        unknown = set()
        for expression in expressions:
            known_labels = set()
            for selector in SELECTOR.findall(expression):
                series = await self.query(selector)
                known_labels.update(*(one["metric"] for one in series))
                unknown.update([] if series else [selector])
            for labels in re.findall(r"\b(?:by|on) \(([^)]*)\)", expression):
                unknown.update(set(labels.split(", ")) - known_labels)
        return unknown


@asynccontextmanager
async def scraping(folder, *urls):
    job = {"job_name": "taskwarden", "static_configs": [{"targets": [url.removeprefix("http://") for url in urls]}]}
    every = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    settings = folder / "prometheus.yml"
    settings.write_text(yaml.safe_dump({"global": every, "rule_files": [str(RULES)], "scrape_configs": [job]}))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    options = (f"--config.file={settings}", f"--storage.tsdb.path={folder}/data", f"--web.listen-address={address}")
    server = await asyncio.create_subprocess_exec("prometheus", *options, stderr=subprocess.DEVNULL)
    try:
        await eventually(answers(f"http://{address}/-/ready", 200))
        async with aiohttp.ClientSession(f"http://{address}") as http:
            yield Prometheus(http)
    finally:
        server.kill()
        await server.wait()


@pytest.fixture
def flowable(engines):
    with engines.fresh("flowable-7") as engine:
        yield engine


@pytest.fixture
def demo():
    with watched(TASKWARDEN, "demo", "--listen", "127.0.0.1:0") as show:
        show.read_until(FIRST_ASSIGNMENT)
        yield show


@needs("prometheus")
async def test_every_rule_and_query_runs_on_what_the_daemon_exposes(kafka, flowable, demo, tmp_path, monkeypatch):
    """The demo has no broker, channel or job tables, so a second daemon has them. It has no task to tell of."""
    monkeypatch.setattr(gauges, "FIRST_PAUSE", timedelta(0))
    topic = tmp_path.name
    kafka.create_topic(topic, 1)
    settings = f"""listeners.kafka = {{ bootstrap_servers = "{kafka.bootstrap}", topics = ["{topic}"] }}
                   channels.ops = {{ type = "kafka", bootstrap_servers = "{kafka.bootstrap}", topic = "{topic}" }}"""
    expressions = [*QUERIES, *(rule["expr"] for rule in ALERTS)]
    async with (
        serving(flowable.database_url, settings, zone=flowable.zone) as second,
        scraping(tmp_path, demo.address("URL"), second.url) as prometheus,
    ):
        for awaited in (
            "count(rate(taskwarden_backlog[1m])) == 2",
            "taskwarden_consumer_lag",
            "taskwarden_engine_jobs",
        ):
            await eventually(lambda awaited=awaited: prometheus.query(awaited))

        assert await prometheus.unknown_in(expressions) == set()
        misspelt = ["max by (knid) (taskwarden_dead_letters)", 'taskwarden_engine_jobs{state="deed"}', "taskwarden_lag"]
        assert await prometheus.unknown_in(misspelt) == {"knid", *misspelt[1:]}

        await eventually(lambda: prometheus.query("rate(taskwarden_messages_total[1m])"))
        assert [query for query in QUERIES if not await prometheus.query(query.removesuffix(" > 0"))] == []
        assert [await prometheus.query(rule["expr"]) for rule in ALERTS if rule["alert"] == "TaskwardenDown"] == [[]]
        rules = [rule for group in (await prometheus.get("rules"))["groups"] for rule in group["rules"]]
        assert {rule["name"]: rule["health"] for rule in rules} == {rule["alert"]: "ok" for rule in ALERTS}
