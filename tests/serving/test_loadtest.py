import json

import pytest

from muninn import Memory, Unavailable
from muninn.cli import main
from muninn.serving.loadtest import latencies, loadtest

SMALL = ["loadtest", "--workers", "2", "--ops-per-worker", "7", "--json"]


@pytest.mark.slow
def test_by_default_it_loads_a_server_of_its_own(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("MUNINN_URL", str(tmp_path / "mine.db"))
    assert main(SMALL) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["done"], report["errors"], report["written"], report["found"]) == (14, {}, 8, 8)
    assert 0 < report["latencies"]["recall"]["p50"] <= report["latencies"]["recall"]["p99"]
    assert not (tmp_path / "mine.db").exists()


def test_it_leaves_nothing_on_a_users_server_and_fails_on_errors(server, tenant, key, capsys, monkeypatch):
    monkeypatch.setenv("MUNINN_API_KEY", key)
    assert main([*SMALL, "--url", server.url]) == 0
    assert json.loads(capsys.readouterr().out)["found"] == 8
    assert list(server.memory.tenant(tenant).records()) == []

    monkeypatch.setenv("MUNINN_API_KEY", server.key(tenant, "reader"))
    assert main([*SMALL, "--url", server.url]) == 1
    out, err = capsys.readouterr()
    assert json.loads(out)["errors"] == {"forbidden": 8} and "needs the role 'writer'" in err


def test_it_stops_at_its_time_limit(server, key, capsys, monkeypatch):
    monkeypatch.setenv("MUNINN_API_KEY", key)
    many = ["--workers", "1", "--ops-per-worker", "1000000", "--max-seconds", "1"]
    assert main(["loadtest", *many, "--url", server.url, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["done"] < 1_000_000


class Forgetful(Memory):
    def remember(self, *arguments, **options):
        saved = super().remember(*arguments, **options)
        self.forget(saved.id)
        return saved


class Failing(Memory):
    def remember(self, *_, **__):
        raise Unavailable("Down.")


@pytest.mark.parametrize(
    ("kind", "seconds", "done", "errors"),
    [(Forgetful, 60, 4, {}), (Failing, 60, 2, {"unavailable": 2}), (Memory, 0, 0, {})],
)
def test_a_lost_write_an_error_or_running_out_of_time_is_a_failure(kind, seconds, done, errors):
    with kind(":memory:") as memory:
        report = loadtest(memory, workers=1, operations=4, seconds=seconds, forget=False)
    assert (report.passed, report.done, report.errors, report.found) == (False, done, errors, 0)


def test_percentiles_are_by_nearest_rank():
    found = latencies([ms / 1000 for ms in range(200, 0, -1)])
    assert (found.p50, found.p95, found.p99, found.max) == pytest.approx((100, 190, 198, 200))
