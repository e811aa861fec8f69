"""A model server whose tool calls come from the test, in four vendors' streaming protocols."""

import json
import queue
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
FINAL_TEXT = "done"


@dataclass
class ToolCall:
    id: str
    name: str
    arguments: Json | str  # A string is the input of a free-form tool, such as Codex's apply_patch.
    namespace: str | None = None


def extract_text(content: Any) -> str:
    """Return the text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content)
    return content or ""


class AnthropicProtocol:
    def find_result(self, request: Json, call: ToolCall) -> str | None:
        for message in request["messages"]:
            for block in message["content"] if isinstance(message["content"], list) else []:
                if block.get("tool_use_id") == call.id:
                    return extract_text(block.get("content"))
        return None

    def create_events(self, call: ToolCall | None) -> Iterator[Json | str]:
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{call.id if call else 'text'}", "type": "message", "role": "assistant", "model": "mock"}
        yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
        if call:
            block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": FINAL_TEXT}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
        yield {"type": "message_stop"}


class ResponsesProtocol:
    def find_result(self, request: Json, call: ToolCall) -> str | None:
        for item in request["input"]:
            if item.get("call_id") == call.id and "output" in item:
                return extract_text(item["output"])
        return None

    def create_events(self, call: ToolCall | None) -> Iterator[Json | str]:
        if not call:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": FINAL_TEXT}]}
        elif isinstance(call.arguments, str):
            item = {"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": call.arguments}
        else:
            item = {"type": "function_call", "call_id": call.id, "name": call.name}
            item["arguments"] = json.dumps(call.arguments)
        if call and call.namespace:
            item["namespace"] = call.namespace
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        yield {"type": "response.created", "response": {"id": "response"}}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": "response", "usage": usage}}


class GeminiProtocol:
    def find_result(self, request: Json, call: ToolCall) -> str | None:
        for part in (part for content in request["contents"] for part in content["parts"]):
            result = part.get("functionResponse", {})
            if result.get("id", "").endswith(call.id):
                return "\n".join(str(value) for value in result["response"].values())
        return None

    def create_events(self, call: ToolCall | None) -> Iterator[Json | str]:
        part = {"text": FINAL_TEXT}
        if call:
            part = {"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}}
        yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


class ChatProtocol:
    def find_result(self, request: Json, call: ToolCall) -> str | None:
        for message in request["messages"]:
            if message.get("tool_call_id") == call.id:
                return extract_text(message["content"])
        return None

    def create_events(self, call: ToolCall | None) -> Iterator[Json | str]:
        delta = {"role": "assistant", "content": FINAL_TEXT}
        if call:
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            tool_call = {"index": 0, "id": call.id, "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [tool_call]}
        chunk = {"id": "completion", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
        yield {**chunk, "choices": [{"index": 0, "delta": delta}]}
        yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}
        yield "[DONE]"


PROTOCOLS = {
    "/v1/messages": AnthropicProtocol(),
    "/v1/responses": ResponsesProtocol(),
    ":streamGenerateContent": GeminiProtocol(),
    "/v1/chat/completions": ChatProtocol(),
}


def format_event(event: Json | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name_line = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name_line}data: {json.dumps(event)}\n\n"


class RequestHandler(BaseHTTPRequestHandler):
    server: "ScriptedModel"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        protocol = next((protocol for suffix, protocol in PROTOCOLS.items() if path.endswith(suffix)), None)
        if not protocol:
            self.send_error(404)
            return
        call = self.server.exchange_call(protocol, json.loads(body))
        reply = "".join(map(format_event, protocol.create_events(call))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: Any) -> None:
        pass


class ScriptedModel(ThreadingHTTPServer):
    """Holds each request of the conversation until the test puts a call, or None to end it, in `calls`."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls: queue.Queue[ToolCall | None] = queue.Queue()
        self.results: queue.Queue[str] = queue.Queue()
        self.last_request: Json = {}
        self.pending_call: ToolCall | None = None
        self.conversation_lock = threading.Lock()
        self.has_ended = False
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def exchange_call(self, protocol: Any, request: Json) -> ToolCall | None:
        """Record the result in `request` and return the next call. Side requests, as for a title, get None."""
        if not request.get("tools") or self.has_ended or not self.conversation_lock.acquire(blocking=False):
            return None
        try:
            if self.pending_call:
                result = protocol.find_result(request, self.pending_call)
                if result is None:
                    return None
                self.results.put(result)
            self.last_request = request
            self.pending_call = self.calls.get()
            self.has_ended = self.pending_call is None
            return self.pending_call
        finally:
            self.conversation_lock.release()
