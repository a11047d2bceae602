"""`muninn serve` as a process: starting, stopping, reloading, and what it tells of itself."""

import asyncio
import datetime
import os
import re
import signal
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address
from urllib.parse import urlsplit

import grpc
import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from grpc_health.v1 import health_pb2, health_pb2_grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families
from starlette.responses import Response
from support import sql
from support.loopback import LoopbackServer
from support.servers import Server, eventually

from muninn import InvalidInput, Memory, Unavailable
from muninn.cli import main
from muninn.config import load_settings
from muninn.serving import http, listening

NO_MODEL = "[embedding]\nprovider = 'none'\ndimension = 8\n"
WRITE, RETRIEVE = "/api/v1/memory/write", "/api/v1/memory/retrieve"
DIRECT = [("grpc.enable_http_proxy", 0)]


def metric(server, name, **labels):
    with server.client() as client:
        families = text_string_to_metric_families(client.get("/api/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


def is_serving(channel):
    with channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=30)
    return reply.status == reply.SERVING


def connect(server):
    address = urlsplit(server.url)
    return socket.create_connection((address.hostname, address.port), timeout=30)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A server with two workers."""
    config = f"log_level = 'info'\n{NO_MODEL}"
    with Server(tmp_path_factory.mktemp("pair"), "--workers", "2", config=config) as server:
        yield server


@pytest.fixture
def each_worker(pair):
    """A connection to each worker, by its pid."""

    def pid_behind(client):
        client.post(WRITE, headers={"X-Request-Id": (id := os.urandom(8).hex())})
        return eventually(lambda: [line["pid"] for line in pair.log() if line.get("request_id") == id])[0]

    with pair.client() as one, pair.client() as other:
        os.kill(first := pid_behind(one), signal.SIGSTOP)  # so that the other accepts the next connection
        try:
            second = pid_behind(other)
        finally:
            os.kill(first, signal.SIGCONT)
        yield {first: one, second: other}


def test_workers_share_writes_revocations_and_metrics(pair, each_worker):
    tenant, (one, other) = pair.tenant(), each_worker.values()
    headers = {"X-Api-Key": (key := pair.key(tenant))}
    before = metric(pair, "muninn_requests_total", route=WRITE, code="ok")
    for writer, reader in ((one, other), (other, one), (one, other)):
        id = writer.post(WRITE, json={"content": "A heron's nest"}, headers=headers).json()["record_id"]
        assert reader.get(f"/api/v1/memory/{id}", headers=headers).status_code == 200
    pair.revoke(tenant, key)
    for client in (one, other):
        assert client.post(WRITE, json={"content": "No"}, headers=headers).status_code == 401
        text = client.get("/api/metrics").text
        assert f'muninn_requests_total{{code="ok",route="{WRITE}",surface="rest"}} {before + 3}' in text
        assert "muninn_workers 2.0" in text
        assert not any(private in text for private in (tenant, id, key.split("_")[1], "heron"))
    assert is_serving(grpc.insecure_channel(pair.grpc, DIRECT))


def test_a_reload_reaches_every_worker_and_a_bad_one_changes_nothing(pair, each_worker):
    def reload(config, result):
        before = metric(pair, "muninn_config_reloads_total", result=result)
        pair.config.write_text(config)
        pair.process.send_signal(signal.SIGHUP)
        eventually(lambda: metric(pair, "muninn_config_reloads_total", result=result) == before + 2)

    def statuses(key):
        clients = [*each_worker.values()] * 3
        replies = [
            client.post(RETRIEVE, json={"query": "x"}, headers={"X-Api-Key": key}) for client in clients
        ]
        assert all(int(reply.headers["retry-after"]) > 1 for reply in replies if reply.status_code == 429)
        return [reply.status_code for reply in replies]

    keys, original = [pair.key() for _ in range(3)], pair.config.read_text()
    reload(original + "[server]\nkey_rate = 0.01\nburst = 300\nthreads = 3", "ok")
    assert statuses(keys[0]) == [200] * 3 + [429] * 3
    (told,) = eventually(lambda: [line for line in pair.log() if line.get("needs_restart")])
    assert (told["applied"], told["needs_restart"]) == (
        ["server.key_rate", "server.burst"],
        ["server.threads"],
    )
    reload(original + "[server]\nkey_rate = 'fast'", "failed")
    assert statuses(keys[1]) == [200] * 3 + [429] * 3
    eventually(lambda: any("server.key_rate" in line["message"] for line in pair.log()))
    reload(original, "ok")
    assert statuses(keys[2]) == [200] * 6


def test_the_log_has_ids_and_no_content(pair):
    tenant = pair.tenant()
    with pair.client(key := pair.key(tenant)) as client:
        client.post(WRITE, json={"content": "xylophone", "xylophone": 1})
        client.get("/api/v1/memory/xylophone?xylophone=1", headers={"X-Request-Id": "xylophone, and more"})
        client.post("/mcp", json={"xylophone": 1}, headers={"Accept": "application/json, text/event-stream"})
        client.post(WRITE, json={"content": "xylophone"}, headers={"X-Request-Id": "mine-1"})
    (line,) = eventually(lambda: [line for line in pair.log() if line.get("request_id") == "mine-1"])
    assert (line["route"], line["code"], line["tenant"], line["key"]) == (
        WRITE,
        "ok",
        tenant,
        key.split("_")[1],
    )
    assert not any(secret in pair.log_text() for secret in ("xylophone", key, pair.operator_key))


def test_a_request_that_a_surface_refuses_is_counted_once(pair):
    counted = partial(metric, pair, "muninn_requests_total", route=RETRIEVE, code="invalid_input")
    before = counted()
    with pair.client(key := pair.key()) as client, connect(pair) as connection:
        assert "nested deeper" in client.post(RETRIEVE, content="[" * 1000).text
        connection.sendall(
            f"POST {RETRIEVE} HTTP/1.1\r\nX-Api-Key: {key}\r\nContent-Length: {1 << 30}\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert counted() == before + 2


@pytest.mark.parametrize("sent", [b"", b"GET / HT"])
def test_a_connection_that_never_finishes_its_headers_is_closed(monkeypatch, sent):
    monkeypatch.setattr(http, "HEAD_TIMEOUT", 0.1)

    async def main():
        server, listener = (
            http.HttpServer(Response(), load_settings()),
            socket.create_server(("127.0.0.1", 0)),
        )
        serving = asyncio.ensure_future(server.serve([listener]))
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writer.write(sent)
        try:
            return await asyncio.wait_for(reader.read(), 20)
        finally:
            writer.close()
            server.should_exit = True
            await serving

    assert asyncio.run(main()) == b""


def test_endless_headers_are_cut_off(pair):
    with connect(pair) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /api/healthz HTTP/1.1\r\nX-Long: ")
        for _ in range(1000):
            connection.sendall(b"a" * 65536)


@pytest.mark.parametrize("port", ["rest", "grpc"])
def test_a_port_in_use_is_named_and_not_shared(pair, port):
    taken = {"rest": pair.url, "grpc": pair.grpc}[port].rpartition(":")[2]
    settings = load_settings({"server": {"rest_port": 0, "grpc_port": 0} | {f"{port}_port": int(taken)}})
    with pytest.raises(Unavailable, match=f"port {taken}.*--{port}-port"):
        listening.listen(settings)


@pytest.mark.slow
def test_a_worker_that_dies_is_replaced(pair, each_worker):
    os.kill(dead := next(iter(each_worker)), signal.SIGKILL)
    eventually(lambda: any(line.get("worker") == dead for line in pair.log()))
    eventually(lambda: metric(pair, "muninn_workers") == 2)
    assert [key.role for key in pair.memory.admin.keys(include_revoked=True)] == ["operator"]


@pytest.mark.parametrize("workers", ["1", "2"])
@pytest.mark.slow
def test_sigterm_lets_requests_finish_and_ends_streams(start_server, workers):
    with LoopbackServer() as embedder, ThreadPoolExecutor() as threads:
        arrived, release, answer = threading.Event(), threading.Event(), embedder.answer
        embedder.answer = lambda request: (arrived.set(), release.wait(60), answer(request))[-1]
        config = f"[embedding]\nprovider = 'openai'\nmodel = 'test-embedder'\nbase_url = '{embedder.url}'"
        server = start_server("--workers", workers, config=config)
        with server.client(server.operator_key) as client, client.stream("GET", "/api/v1/events") as events:
            writing = threads.submit(client.post, WRITE, json={"content": "In flight"})
            assert arrived.wait(60)
            server.process.send_signal(signal.SIGTERM)
            events.read()
            assert not writing.done()
            release.set()
            id = writing.result().json()["record_id"]
        assert server.process.wait(60) == 0 and server.log_text() == ""
        assert server.memory.get(id).content == "In flight"
        with pytest.raises(ConnectionError):
            connect(server)


@pytest.mark.slow
def test_a_second_start_shows_no_key_and_keeps_up_tenants_that_nobody_calls(start_server):
    first = start_server(config=NO_MODEL)
    first.memory.tenant("idle").remember("Soon gone", ttl=0.001)
    assert first.stop() == 0
    second = start_server(config=NO_MODEL)
    assert second.operator_key is None
    with second.client(first.operator_key) as client:
        assert client.get("/api/v1/stats").status_code == 200
    eventually(lambda: not sql(second.store, "SELECT 1 FROM records WHERE tenant = 'idle'"))


def test_a_full_config_in_the_working_directory_starts(start_server, tmp_path):
    """It names OpenAI and has no key for it. Nothing here embeds, so nothing is sent."""
    config = """
        server = {rest_port = 3000, grpc_port = 50051}
        storage = {data_dir = "./data", wal_dir = "./data/wal", shard_count = 1}
        security = {require_tls = true, tenant_isolation_strict = true}
        consolidation = {enabled = true, quarantine_trust_tier = true}
        embedding = {provider = "openai", model = "text-embedding-3-small", dimension = 1536}
        [retrieval]
        max_results = 10
        min_score = 0.1
        default_weights = {weight_relevance = 0.5, weight_recency = 0.2, decay_rate = 0.01}
    """
    server = start_server(config=config, store=False)
    assert server.store == str(server.folder / "data" / "memory.db")
    with server.client() as client:
        assert client.get("/api/readyz").json()["status"] == "ok"


@pytest.mark.slow
def test_readiness_follows_postgres_down_and_up(start_server, postgres):
    server = start_server(config=f"{NO_MODEL}[storage]\nlock_timeout = 1", store=postgres.create_database())
    with server.client(server.operator_key) as client:
        assert client.post(WRITE, json={"content": "Before"}).status_code == 200
        postgres.stop("fast")
        try:
            answers = [client.get("/api/readyz"), client.get("/api/healthz"), client.get("/api/v1/stats")]
        finally:
            postgres.start()
        assert [answer.status_code for answer in answers] == [503, 200, 503]
        eventually(lambda: client.get("/api/readyz").status_code == 200)
        assert client.get("/api/v1/stats").json()["total_memories"] == 1


@pytest.fixture
def certificate(tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, files = serialization.Encoding.PEM, (tmp_path / "cert.pem", tmp_path / "key.pem")
    files[0].write_bytes(signed.public_bytes(pem))
    files[1].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return files


@pytest.fixture
def collector():
    """Stands in for an OpenTelemetry collector."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.slow
def test_tls_on_both_ports_and_traces_that_join_the_callers(start_server, certificate, collector):
    cert, key = certificate
    config = f"""
        security = {{tls_cert = '{cert}', tls_key = '{key}'}}
        server = {{otlp_endpoint = 'http://127.0.0.1:{collector.server_port}'}}
        {NO_MODEL}
    """
    server, trace, parent = start_server(config=config), "ab" * 16, "cd" * 8
    with server.client(server.operator_key, verify=ssl.create_default_context(cafile=cert)) as client:
        headers = {"traceparent": f"00-{trace}-{parent}-01"}
        assert client.post(WRITE, json={"content": "xylophone"}, headers=headers).status_code == 200
        with pytest.raises(httpx2.TransportError):
            client.get(server.url.replace("https", "http") + "/api/healthz")
    assert is_serving(
        grpc.secure_channel(server.grpc, grpc.ssl_channel_credentials(cert.read_bytes()), DIRECT)
    )
    server.stop()
    ((path, body),) = collector.received
    (span,) = ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
    assert (path, span.name) == ("/v1/traces", f"rest {WRITE}")
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == (trace, parent)
    assert b"xylophone" not in body and server.operator_key.encode() not in body


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_address_but_loopback_needs_tls_or_a_proxy(host, certificate, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(listening, "_bind", lambda *_: pytest.fail("Nothing may be bound."))
    monkeypatch.chdir(tmp_path)
    assert main(["serve", "--host", host, "--url", "memory.db"]) == 1
    assert re.search("in the clear.*tls_cert.*--behind-tls-proxy", capsys.readouterr().err)
    assert not (tmp_path / "memory.db").exists()
    for security in ({"require_tls": False}, dict(zip(("tls_cert", "tls_key"), certificate, strict=True))):
        assert listening.resolve(load_settings({"server": {"host": host}, "security": security}))[1] == host


def test_a_certificate_that_cannot_be_used_is_named(certificate, tmp_path):
    for cert, cause in ((tmp_path / "missing.pem", "Cannot read"), (certificate[1], "not a certificate")):
        with pytest.raises(InvalidInput, match=cause):
            listening.check_certificate(
                load_settings({"security": {"tls_cert": cert, "tls_key": certificate[1]}})
            )


def test_only_serve_reads_the_working_directory(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "muninn.toml").write_text("[server]\nrest_prot = 0")
    Memory(":memory:").close()
    assert main(["serve", "--rest-port", "0", "--grpc-port", "0"]) == 1
    assert "rest_prot" in capsys.readouterr().err
