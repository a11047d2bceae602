"""Runs one coding agent against a mock model, and prints what the model was sent.

`coding_agents.py` starts this in a network namespace that has only loopback. Its arguments are the script of
replies as JSON, and then the agent's command. A reply is text, or {"tool": name, "arguments": {...}}.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8000
"""The namespace is new, so any port is free."""
SUMMARY = "<state_snapshot>A summary.</state_snapshot>"


def anthropic(reply):
    usage = {"input_tokens": 1, "output_tokens": 1}
    if isinstance(reply, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    else:
        block = {"type": "tool_use", "id": "toolu_1", "name": f"mcp__muninn__{reply['tool']}", "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(reply["arguments"])}, "tool_use"
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(reply):
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    else:
        item = {
            "type": "function_call",
            "call_id": "call_1",
            "namespace": "mcp__muninn",
            "name": reply["tool"],
        }
        item["arguments"] = json.dumps(reply["arguments"])
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def google(reply):
    if isinstance(reply, str):
        part = {"text": reply}
    else:
        part = {"functionCall": {"name": f"mcp_muninn_{reply['tool']}", "args": reply["arguments"]}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


DIALECTS = {"/v1/messages": anthropic, "/v1/responses": openai, ":streamGenerateContent": google}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if not (dialect := next((each for end, each in DIALECTS.items() if path.endswith(end)), None)):
            self.send_response(200)  # Only Gemini CLI asks for more: a summary, or a count of tokens.
            self.end_headers()
            self.wfile.write(json.dumps(google(SUMMARY)[0] | {"totalTokens": 1}).encode())
            return
        self.server.requests.append(body)
        replies = self.server.replies
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialect(replies.pop(0) if len(replies) > 1 else replies[0]):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.replies, server.requests = json.loads(sys.argv[1]), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    done = subprocess.run(sys.argv[2:], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240)
    json.dump(
        {"status": done.returncode, "output": done.stdout + done.stderr, "requests": server.requests},
        sys.stdout,
    )
