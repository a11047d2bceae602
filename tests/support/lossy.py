"""A loopback proxy that loses replies, or gives its own."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class LossyProxy:
    """Each request takes the next item of `plan`, and is passed on as it is when there is none.

    "lose" passes it on and hangs up. A status, headers and a body are the answer, and nothing is passed on.
    A function runs after the server has answered, and the reply is then lost.
    """

    def __init__(self, target):
        self.plan, self.requests = [], []
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                proxy.requests.append((self.path, self.headers))
                step = proxy.plan.pop(0) if proxy.plan else None
                status, headers, reply = step if isinstance(step, tuple) else self.pass_on(body)
                if callable(step):
                    step()
                elif step != "lose":
                    self.send_response(status)
                    for name, value in {**headers, "content-length": len(reply)}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(reply)

            def pass_on(self, body):
                connection = HTTPConnection(urlsplit(target).netloc, timeout=60)
                try:
                    connection.request("POST", urlsplit(target).path + self.path, body, dict(self.headers))
                    response = connection.getresponse()
                    return response.status, dict(response.getheaders()), response.read()
                finally:
                    connection.close()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
