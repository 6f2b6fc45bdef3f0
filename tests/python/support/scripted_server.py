"""A loopback OpenAI-compatible server that does what a test tells it.

A script is a function from a request's body to a reply: text, data to be sent as the model's JSON, or
an `Http` for full control.

    with ScriptedServer(in_turn(error(503), answering(lambda item, text: {"name": "B cell"}))) as server:
        Client(LLM("scripted", base_url=server.url)).ask(task, items)
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# Seconds before a test that has already failed stops waiting. No passing test comes near it, however busy.
PATIENCE = 240


@dataclass(frozen=True)
class Http:
    """A whole response, and a script that always gives it. `stall` is "silent", "trickle" or "drop"."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)
    delay: float = 0
    stall: str | None = None

    def __call__(self, body):
        return self


def prompt_of(body):
    return "\n".join(message["content"] for message in body["messages"])


def items_of(body):
    """The ids and texts that a request asks about."""
    return dict(re.findall(r'<item id="(.*?)">\n(.*?)\n</item>', body["messages"][-1]["content"], re.DOTALL))


def completion(content, finish_reason="stop", usage=None, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}}
    body = {"object": "chat.completion", "choices": [{**choice, "finish_reason": finish_reason}]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Http(body=body)


def error(status, message="Something went wrong", headers=None, **details):
    return Http(status, {"error": {"message": message, "param": None, **details}}, headers or {})


def respond(script, body):
    reply = script(body)
    if isinstance(reply, Http):
        return reply
    text = reply if isinstance(reply, str) else json.dumps(reply)
    return completion(text, usage=(len(prompt_of(body)) // 4, len(text) // 4))


def answering(answer):
    """A good model, from a function of an item's id and text to its fields."""
    return lambda body: {"answers": [{"id": i, **answer(i, text)} for i, text in items_of(body).items()]}


def in_turn(*scripts):
    """One script for each request, and the last for all that follow."""
    waiting, lock = list(scripts), threading.Lock()

    def script(body):
        with lock:
            current = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return current(body)

    return script


def delayed(seconds, script):
    def slow(body):
        reply = respond(script, body)
        return Http(reply.status, reply.body, reply.headers, seconds)

    return slow


def refusing(words, script):
    """Status 400 for a request with any of these parameters or response formats."""

    def strict(body):
        sent = {*body, body.get("response_format", {}).get("type")}
        refused = [word for word in words if word in sent]
        return error(400, f"Unsupported parameter: '{refused[0]}'") if refused else script(body)

    return strict


def editing(edit, script):
    """Pass the list of a good model's answers through `edit`."""
    return lambda body: {"answers": edit(script(body)["answers"])}


def wrapping(before, after, script):
    return lambda body: before + json.dumps(script(body)) + after


def thinking(tokens, script):
    """A model whose hidden reasoning takes so many tokens of the limit before it answers."""

    def reasoner(body):
        limit, read = body.get("max_tokens") or body["max_completion_tokens"], len(prompt_of(body)) // 4
        text = json.dumps(script(body))
        if (written := tokens + len(text) // 4) > limit:
            return completion(None, "length", usage=(read, limit))
        return completion(text, usage=(read, written))

    return reasoner


def ollama(script, confused, context=4096, thought=0):
    """Answers as `confused` where prompt and reply overrun the context, and gives no other sign of it."""

    def shifting(body):
        read, written = len(prompt_of(body)) // 4, thought + len(json.dumps(script(body))) // 4
        text = json.dumps((script if read + written <= context else confused)(body))
        reply = completion(text, usage=(min(read, context), written))
        return Http(body=reply.body | {"system_fingerprint": "fp_ollama"})

    return shifting


def rate_limited(seconds):
    return error(429, "Rate limit reached", {"Retry-After": str(seconds)})


CHAT = completion("What an interesting question! Cells come in many kinds.")
EMPTY = completion(None)
TRUNCATED = completion("```json", "length")
DECLINED = completion(None, refusal="I cannot help with that.")
HTML = Http(200, "<html><body>Please sign in</body></html>", {"Content-Type": "text/html"})
BAD_GATEWAY = Http(502, "<html><h1>Bad Gateway</h1></html>", {"Content-Type": "text/html"})
OVERLOADED = error(529, "Overloaded")
BAD_KEY = error(401, "Incorrect API key provided")
NO_CREDIT = error(429, "You exceeded your current quota", type="insufficient_quota")
NO_MODEL = error(404, "The model does not exist", code="model_not_found")
TOO_LONG = error(400, "the request exceeds the available context size")
HANG = Http(stall="silent")
TRICKLE = Http(stall="trickle")
DROP = Http(stall="drop")


def answer_batch(script, requests, replies):
    """Answer a file of batch requests, last line first, and return how many there were."""
    lines = []
    for request in map(json.loads, Path(requests).read_text().splitlines()):
        reply = respond(script, request["body"])
        response = {"status_code": reply.status, "body": reply.body}
        lines.append(
            json.dumps({"custom_id": request["custom_id"], "response": response, "error": None}) + "\n"
        )
    Path(replies).write_text("".join(reversed(lines)))
    return len(lines)


class ScriptedServer(ThreadingHTTPServer):
    """Keeps each request's `bodies`, `headers` and `paths`. A script's exception is raised on leaving.

    `pages` holds what a GET of each path gives.
    """

    request_queue_size = 256
    daemon_threads = False

    def __init__(self, script, pages=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.pages = script, pages or {}
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.bodies, self.headers, self.paths, self.faults = [], [], [], []
        self.lock, self.closing = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()
        if self.faults:
            raise self.faults[0]


class _Handler(BaseHTTPRequestHandler):
    timeout = PATIENCE

    def do_GET(self):
        self._write(Http(body=self.server.pages[self.path]) if self.path in self.server.pages else Http(404))

    def do_POST(self):
        server = self.server
        try:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        except (OSError, ValueError):  # The client left halfway.
            return
        with server.lock:
            server.bodies.append(body)
            server.headers.append({name.lower(): value for name, value in self.headers.items()})
            server.paths.append(self.path)
        try:
            reply = respond(server.script, body)
        except Exception as fault:
            server.faults.append(fault)
            reply = error(418, "The script broke")
        server.closing.wait(None if reply.stall == "silent" else reply.delay)
        if reply.stall in (None, "trickle"):
            with suppress(OSError):
                self._write(reply)

    def _write(self, reply):
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        while reply.stall and not self.server.closing.wait(0.02):
            self.wfile.write(b"\n")
        self.wfile.write((reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode())

    def log_message(self, *arguments):
        pass
