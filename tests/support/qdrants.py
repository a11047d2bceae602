"""A Qdrant on a loopback port, which a test can take down.

Behind it is the server that MUNINN_TEST_QDRANT_URL names, or else the client's local mode. Either way the product
speaks HTTP through the real client. Local mode gets the rules of a server in strict mode, which it lacks itself.
"""

import json
import os
import secrets
import threading
import warnings
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx
from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models

SERVER = os.environ.get("MUNINN_TEST_QDRANT_URL")
SERVER_KEY = os.environ.get("MUNINN_TEST_QDRANT_API_KEY")
LARGEST_REQUEST = 32 << 20


class Refused(Exception):
    pass


class LoopbackQdrant:
    """`.outage` is a status to answer everything with, and `.before` runs ahead of each request."""

    def __init__(self):
        self.prefix = f"test{secrets.token_hex(4)}"
        self.client = QdrantClient(SERVER, api_key=SERVER_KEY) if SERVER else QdrantClient(":memory:")
        self.key = self.outage = None
        self.before = lambda method, path, body: None
        self.requests = []
        self._indexed = {}
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.qdrant = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stop()
        self.lose_everything()
        self.client.close()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def collections(self):
        names = [each.name for each in self.client.get_collections().collections]
        return sorted(name for name in names if name.startswith(self.prefix))

    def payloads(self):
        """Of the points that have a vector."""
        return [
            point.payload
            for name in self.collections()
            for point in self.client.scroll(name, limit=100_000, with_vectors=True)[0]
            if point.vector
        ]

    def lose_everything(self):
        for name in self.collections():
            self.client.delete_collection(name)

    def answer(self, method, target, key, data):
        body = json.loads(data) if data else None
        self.requests.append((method, target, body))
        self.before(method, urlsplit(target).path, body)
        if status := self.outage or (
            401 if key != self.key else 413 if len(data) > LARGEST_REQUEST else None
        ):
            return status, b"{}"
        if SERVER:
            headers = {"content-type": "application/json", **({"api-key": SERVER_KEY} if SERVER_KEY else {})}
            reply = httpx.request(
                method, SERVER.rstrip("/") + target, content=data, headers=headers, timeout=60
            )
            return reply.status_code, reply.content
        try:
            with self._lock:
                result = self._local(method, *urlsplit(target).path.split("/", 3)[2:], body=body)
        except Refused as refused:
            return refused.args[0], json.dumps({"status": {"error": refused.args[1]}}).encode()
        return 200, json.dumps({"result": to_jsonable_python(result), "status": "ok", "time": 0}).encode()

    def _local(self, method, name=None, route="", *, body):
        client = self.client
        if name is None:
            return client.get_collections()
        exists = client.collection_exists(name)
        match method, route:
            case "GET", "exists":
                return {"exists": exists}
            case "DELETE", "":
                return exists and client.delete_collection(name)
            case "PUT", "":
                if exists:
                    raise Refused(409, f"Wrong input: Collection `{name}` already exists!")
                self._indexed[name] = set()
                return client.create_collection(name, models.CreateCollection(**body).vectors)
        if not exists:
            raise Refused(404, f"Not found: Collection `{name}` doesn't exist!")
        conditions = [each for clause in (body.get("filter") or {}).values() for each in clause or ()]
        if unindexed := {each["key"] for each in conditions} - self._indexed[name]:
            raise Refused(400, f"Index required but not found for {unindexed}")
        match method, route:
            case "PUT", "index":
                self._indexed[name].add(body["field_name"])
                with warnings.catch_warnings(action="ignore"):
                    return client.create_payload_index(name, body["field_name"], body["field_schema"])
            case "PUT", "points":
                return client.upsert(name, models.PointsList(**body).points)
            case "POST", "points":
                return client.retrieve(name, body["ids"])
            case "POST", "points/delete":
                return client.delete(name, models.FilterSelector(**body))
            case "POST", "points/query":
                asked = models.QueryRequest(**body)
                return client.query_points(
                    name,
                    asked.query,
                    asked.using,
                    query_filter=asked.filter,
                    limit=asked.limit,
                    with_payload=False,
                )
        raise Refused(404, "")


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, reply = self.server.qdrant.answer(self.command, self.path, self.headers.get("api-key"), data)
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def log_message(self, *arguments):
        pass
