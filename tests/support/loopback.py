"""An OpenAI-compatible server on a loopback port, for tests of what talks to remote models."""

import json
import random
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = "hang"
"""In a script: never answer."""
DROP = "drop"
"""In a script: close the connection with no answer."""


@dataclass
class Reply:
    status: int = 200
    body: object = None
    """Bytes are sent as they are, and anything else as JSON."""
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    port: int
    """The client's, which tells its connections apart."""


def error(status, message="Something went wrong.", **headers):
    return Reply(
        status, {"error": {"message": message}}, {k.replace("_", "-"): v for k, v in headers.items()}
    )


def vector_of(text, dimension):
    """A vector, not of length 1, that is near to those of texts with the same words."""
    words = [random.Random(word) for word in text.lower().split() or [""]]
    return [sum(word.gauss(0, 1) for word in words) for _ in range(dimension)]


class LoopbackServer:
    """Use it in a `with` block, and point `base_url` at `.url`.

    It enforces OpenAI's documented limits. What is put in `.script` (a `Reply`, `HANG` or `DROP`) answers the
    next requests, and `.outage` answers all of them while it is set. `.requests` has what it was sent.
    """

    def __init__(self, *, dimension=16, key=None, models=("test-embedder",), chat=lambda messages: ""):
        self.dimension = dimension
        self.key = key
        self.models = models
        self.chat = chat
        self.script = deque()
        self.outage = None
        self.requests = []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def embedding_settings(self, **more):
        """The `[embedding]` table that uses this server."""
        return {
            "provider": "openai",
            "base_url": self.url,
            "model": self.models[0],
            "api_key": self.key,
        } | more

    def answer(self, request):
        self.requests.append(request)
        if self.outage or self.script:
            return self.outage or self.script.popleft()
        sent = request.headers.get("authorization")
        if self.key and sent != f"Bearer {self.key}":
            return error(401, f"Incorrect API key provided: {sent}")
        route = {"/v1/embeddings": self._embeddings, "/v1/chat/completions": self._chat}.get(request.path)
        if route is None:
            return Reply(404, b"Not Found")
        if request.body["model"] not in self.models:
            return error(404, f"The model {request.body['model']} does not exist.")
        return route(request.body)

    def _embeddings(self, body):
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        tokens = [len(text.encode()) for text in texts]  # The worst case: a token for each byte.
        if not 0 < len(texts) <= 2048 or min(tokens) == 0 or max(tokens) > 8192 or sum(tokens) > 300_000:
            return error(400, "The input is empty or too large.")
        if "dimensions" in body and not body["model"].startswith("text-embedding-3"):
            return error(400, "This model does not support specifying dimensions.")
        size = body.get("dimensions", self.dimension)
        data = [{"index": n, "embedding": vector_of(text, size)} for n, text in enumerate(texts)]
        return Reply(body={"object": "list", "model": body["model"], "data": data})

    def _chat(self, body):
        message = {"role": "assistant", "content": self.chat(body["messages"])}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return Reply(
            body={"id": "1", "object": "chat.completion", "model": body["model"], "choices": [choice]}
        )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        owner = self.server.owner
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, self.client_address[1])
        reply = DROP if owner.closing.is_set() else owner.answer(request)
        if reply == HANG:
            owner.closing.wait()
        if reply in (HANG, DROP):
            self.close_connection = True
            return
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in ({"Content-Type": "application/json"} | reply.headers).items():
            self.send_header(name, str(value))
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
