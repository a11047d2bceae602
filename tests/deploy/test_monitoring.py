import json
import re
import signal

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from support.servers import eventually

from muninn.serving.errors import TABLE
from muninn.serving.gateway import _LEVELS, _OWN_OUTCOMES

ADDED_BY_PROMETHEUS = {"job", "instance"}


@pytest.fixture(scope="module")
def read(root):
    return lambda name: yaml.safe_load((root / "monitoring" / name).read_text())


@pytest.fixture(scope="module")
def alerts(read):
    return {rule["alert"]: rule for group in read("muninn_alerts.yml")["groups"] for rule in group["rules"]}


@pytest.fixture(scope="module")
def dashboard(root):
    return json.loads((root / "monitoring/grafana-dashboard.json").read_text())


@pytest.fixture(scope="module")
def queries(alerts, dashboard):
    drawn = [target for panel in dashboard["panels"] for target in panel["targets"]]
    return [each["expr"] for each in (*alerts.values(), *drawn)]


@pytest.fixture(scope="module")
def exported(node, read):
    """The labels of each series, by metric, once the node has had a write, a recall and a failed reload."""
    path = read("prometheus.yml")["scrape_configs"][0]["metrics_path"]
    with node.client(node.key()) as client:
        client.post("/api/v1/memory/write", json={"content": "The deadline is March 15"}).raise_for_status()
        client.post("/api/v1/call/recall", json={"query": "When is the deadline?"}).raise_for_status()
        node.config.write_text("not a setting")
        node.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloads_total{" in client.get(path).text)
        eventually(lambda: "service_down{" in client.get(path).text)
        families = text_string_to_metric_families(client.get(path).text)
    series = {}
    for sample in (sample for family in families for sample in family.samples):
        series.setdefault(sample.name, []).append(sample.labels)
    return series


def test_the_alerts_pass_their_unit_tests(run):
    run("promtool", "check", "config", "monitoring/prometheus.yml")
    run("promtool", "test", "rules", "monitoring/muninn_alerts_test.yml")


def test_the_config_for_kubernetes_is_valid_and_scrapes_the_same(read, run, root, tmp_path):
    config = read("prometheus-kubernetes.yml")
    (job,), (plain,) = config["scrape_configs"], read("prometheus.yml")["scrape_configs"]
    assert (job["job_name"], job["metrics_path"]) == (plain["job_name"], plain["metrics_path"])
    del job["kubernetes_sd_configs"]  # Debian builds promtool without it
    config["rule_files"] = [str(root / "monitoring" / name) for name in config["rule_files"]]
    (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
    run("promtool", "check", "config", tmp_path / "config.yml")


def test_each_alert_is_tested_both_ways_and_is_in_the_runbook(alerts, read, root):
    cases = [case for test in read("muninn_alerts_test.yml")["tests"] for case in test["alert_rule_test"]]
    tested = {(case["alertname"], bool(case["exp_alerts"])) for case in cases}
    assert tested == {(name, fires) for name in alerts for fires in (True, False)}

    entries = dict(re.findall(r"^### (Muninn\w+)\n\n(\w+)", (root / "docs/runbook.md").read_text(), re.M))
    assert entries.keys() == alerts.keys()
    for name, rule in alerts.items():
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"
        assert (rule["labels"]["severity"] == "critical") == (entries[name] == "Critical")


def test_every_query_parses(queries, run, tmp_path):
    filled = [query.replace("$__rate_interval", "1m").replace("$instance", ".*") for query in queries]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(filled)]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "all", "rules": rules}]}))
    assert f"{len(queries)} rules found" in run("promtool", "check", "rules", tmp_path / "rules.yml")


def test_a_server_exports_every_metric_and_label_that_is_named(queries, dashboard, exported):
    codes = {getattr(error, "code", None) for error in TABLE} | {"ok", *_LEVELS, *_OWN_OUTCOMES.values()}
    for query in [*queries, json.dumps(dashboard["templating"])]:
        selectors = re.findall(r"\b(muninn_\w+)(?:\{(.*?)\})?", query)
        assert selectors or 'up{job="muninn"}' in query
        grouped = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))))
        for metric, matchers in selectors:
            assert metric in exported, query
            assert grouped - ADDED_BY_PROMETHEUS <= exported[metric][0].keys(), query
            for label, pattern in re.findall(r'(\w+)[=!]~?=?"(.*?)"', matchers):
                if label == "code":  # a series exists only once its error has happened
                    assert label in exported[metric][0] and set(pattern.split("|")) <= codes, query
                elif label not in ADDED_BY_PROMETHEUS:
                    assert any(re.fullmatch(pattern, labels[label]) for labels in exported[metric]), query


def test_the_dashboard_shows_every_metric(dashboard, exported):
    families = {re.sub("_(bucket|count|sum|total|created)$", "", name) for name in exported}
    assert [name for name in families if name not in json.dumps(dashboard)] == []
