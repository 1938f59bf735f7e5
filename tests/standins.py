"""A server on loopback that answers as OpenAI, Ollama and Anthropic say that they do."""

import base64
import contextlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from memtrove.testing import HashEmbedder

KEY = "made-up-key-0123"
LONGEST = 600


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.refusals, self.answers = [], [], []

    def answer(self, path, key, body):
        self.requests.append(body)
        if self.refusals:
            return self.refusals.pop(), "Slow down"
        if key != KEY:
            return 401, f"Incorrect API key provided: {key}"
        if body["model"] != "small":
            return 404, f"model {body['model']} not found"
        if path == "/v1/messages":
            content = self.answers.pop(0)
            reason = "tool_use" if content["type"] == "tool_use" else "end_turn"
            usage = {"input_tokens": 1, "output_tokens": 1}
            message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "small"}
            return 200, {**message, "content": [content], "stop_reason": reason, "usage": usage}
        if path in ("/api/chat", "/v1/chat/completions"):
            reply = {"message": {"role": "assistant", "content": self.answers.pop(0)}}
            return 200, reply if path == "/api/chat" else {"choices": [{"index": 0, **reply}]}
        truncates = path == "/api/embed" and body.get("truncate", True)
        if max(map(len, body["input"])) > LONGEST and not truncates:
            return 400, "the input exceeds the maximum context length"
        if len(body["input"]) > 2048 or len("".join(body["input"]).encode()) > 300_000:
            return 400, "too many tokens in one request"
        vectors = np.asarray(HashEmbedder().embed(body["input"], purpose="document"), np.float32)
        if path == "/api/embed":
            return 200, {"model": "small", "embeddings": vectors.tolist()}
        is_packed = body.get("encoding_format") == "base64"
        rows = [base64.b64encode(v).decode() if is_packed else v.tolist() for v in vectors]
        data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(rows)]
        return 200, {"object": "list", "model": "small", "data": data[::-1]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = self.path.partition("?")[0]
        key = self.headers["X-Api-Key"] or self.headers.get("Authorization", "")
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = self.server.answer(path, key.removeprefix("Bearer "), body)
        if status != 200:
            answer = {"error": answer if path.startswith("/api") else {"message": answer}}
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After", "0.01")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def running(monkeypatch):
    """The clients get nothing from this machine: no key, base URL, profile or proxy."""
    for name in list(os.environ):
        if name.startswith(("OPENAI", "OLLAMA", "ANTHROPIC")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
