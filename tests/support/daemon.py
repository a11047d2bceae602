"""A stand-in for a walrus daemon: its end of the extension socket."""

import json
import socket
import struct

from support.protos import walrus
from support.servers import eventually


class Daemon:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        eventually(lambda: self.socket.connect_ex(str(path)) == 0)
        self._incoming = self.socket.makefile("rb")

    def close(self):
        self._incoming.close()
        self.socket.close()

    def send(self, **request):
        body = walrus().ExtRequest(**request).SerializeToString()
        self.socket.sendall(struct.pack(">I", len(body)) + body)

    def receive(self):
        """None once the extension has closed the connection."""
        if header := self._incoming.read(4):
            return walrus().ExtResponse.FromString(self._incoming.read(*struct.unpack(">I", header)))
        return None

    def ask(self, expected, **request):
        """The inside of the reply, which must be of the `expected` kind."""
        self.send(**request)
        reply = self.receive()
        assert reply.WhichOneof("msg") == expected, reply
        return getattr(reply, expected)

    def shake_hands(self, config=None):
        """Returns `ready`, and the tools by name."""
        ready = self.ask("ready", hello={"version": "0.2"})
        self.ask("configured", configure={"config": json.dumps(config)})
        return ready, {tool.name: tool for tool in self.ask("tool_schemas", register_tools={}).tools}

    def tool(self, name, agent="walrus", **arguments):
        return self.ask(
            "tool_result", tool_call={"name": name, "args": json.dumps(arguments), "agent": agent}
        ).result

    def query(self, op, **arguments):
        query = json.dumps({"op": op, **arguments})
        return json.loads(self.ask("service_query_result", service_query={"query": query}).result)

    def before_run(self, *said, agent="walrus"):
        return self.ask("before_run_result", before_run={"agent": agent, "history": history(*said)}).messages

    def after_run(self, *said, agent="walrus"):
        """The number of each text that the LLM is asked to read."""
        asked = self.ask("infer_request", after_run={"agent": agent, "history": history(*said)}).messages
        assert [message.role for message in asked] == ["system", "user"]
        self.prompt = asked[1].content
        turns = json.loads(self.prompt.removeprefix("<data>").removesuffix("</data>"))
        return {turn["text"]: turn["turn"] for turn in turns if "turn" in turn}

    def finish_inference(self):
        self.ask("after_run_result", infer_result={"content": "done"})


def history(*said):
    """Each is the user's text, or a role and a text."""
    pairs = (("user", each) if isinstance(each, str) else each for each in said)
    return [{"role": role, "content": content} for role, content in pairs]
