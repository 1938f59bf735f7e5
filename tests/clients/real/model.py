"""A mock model that speaks the streaming APIs of Anthropic, OpenAI and Google.

It searches the memory and writes a file, once each if it is offered the tool, then answers. It
keeps every request.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "The mock model suggests a blue-green rollout."
SEARCH = {"query": "Who waters the office ferns?"}
FILE = "tariffs.csv"
_SEARCH_TOOL = re.compile(r'"name": ?"(\w*memory_search)"')
_FILE_TOOL = re.compile(r'"name": ?"(Write|write|write_file|apply_patch)"')
_WRITING = {
    "Write": {"file_path": FILE, "content": "1"},
    "write": {"filePath": FILE, "content": "1"},
    "write_file": {"file_path": FILE, "content": "1"},
    "apply_patch": f"*** Begin Patch\n*** Add File: {FILE}\n+1\n*** End Patch\n",
}


class MockModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.steps = [_SEARCH_TOOL, _FILE_TOOL]
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def tool_to_call(self, request):
        """Its name and arguments, if the tool of the next step is offered."""
        offered = self.steps and self.steps[0].search(json.dumps(request.get("tools", [])))
        if not offered:
            return None, None
        del self.steps[0]
        return offered[1], _WRITING.get(offered[1], SEARCH)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        api = next((api for end, api in _APIS.items() if path.endswith(end)), None)
        if api is None:
            self.send_error(404)
            return
        self.server.requests.append(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(request, *self.server.tool_to_call(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def _anthropic(request, tool, arguments):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(request['messages'])}", "type": "message", "role": "assistant"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if tool:
        block = {"type": "tool_use", "id": f"call_{tool}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message |= {"model": request["model"], "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if tool else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(request, tool, arguments):
    text = {"type": "output_text", "text": ANSWER}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if tool:
        item = {"type": "function_call", "call_id": f"call_{tool}", "name": tool}
        item["arguments"] = json.dumps(arguments)
        for group in request["tools"]:
            if group["type"] == "namespace" and f'"{tool}"' in json.dumps(group):
                item["namespace"] = group["name"]
    if tool == "apply_patch":
        item = {"type": "custom_tool_call", "call_id": "patch", "name": tool, "input": arguments}
    yield {"type": "response.created", "response": {"id": "response"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "response"}}


def _google(request, tool, arguments):
    call = {"name": tool, "args": {**(arguments or {}), "wait_for_previous": True}}
    content = {"role": "model", "parts": [{"functionCall": call} if tool else {"text": ANSWER}]}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


_APIS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}
