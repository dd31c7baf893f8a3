"""A scripted model on loopback, which speaks each provider's API and refuses what the provider would.

In a test:  with ModelServer(answer) as model: ... model.env ... model.requests
Alone:      python -m tests.support.model_server --port 8081 --delay 2

`answer(request)` returns the reply: a dict, text, a `Stop`, an `Error` or `HANG`. A list of replies is
given out in order, and its last one repeats.
"""

import argparse
import json
import re
import threading
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from tests.support.provider_contracts import ACCESS_TOKEN, CONTRACTS, KEY, BrokenContract

HANG = object()
CHARACTERS_PER_TOKEN = 4


@dataclass
class Stop:
    """A reply with status 200 that ends for the given reason, or counts the given tokens."""

    text: str | None
    reason: str | None = None
    input_tokens: int | None = None
    cached_tokens: int = 0
    refusal: str | None = None


@dataclass
class Error:
    status: int
    body: object = "something went wrong"
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def schema(self):
        form = self.body.get("response_format", {}).get("json_schema") or self.body.get("output_config", {})
        return form.get("format", form).get("schema", {})

    @property
    def kind(self):
        """ "search", "verify", "voice", or "other"."""
        fields = self.schema.get("properties", {})
        if "findings" in fields:
            return "verify" if "validated" in fields["findings"]["items"]["properties"] else "search"
        return "voice" if "lines" in fields else "other"

    @property
    def text(self):
        """Every message, in order."""
        contents = [self.body.get("system", ""), *(message["content"] for message in self.body["messages"])]
        blocks = [block for each in contents for block in (each if isinstance(each, list) else [{"text": each}])]
        return "\n\n".join(block["text"] for block in blocks if block["text"])

    @property
    def tokens(self):
        return len(self.text) // CHARACTERS_PER_TOKEN

    @property
    def finding_ids(self):
        """The findings that a validator or a voice is asked about."""
        return re.findall(r'^\{"id": "([^"]+)"', self.text, re.MULTILINE)


def example_of(schema):
    """The dullest value that fits: empty lists, and 5 for a number."""
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        return {name: example_of(each) for name, each in schema["properties"].items()}
    return {"array": [], "string": "Nothing to add.", "boolean": True}.get(schema.get("type"), 5)


def reviewer(request):
    """Reports each added line that holds the word FAULT, and confirms whatever it is asked to validate."""
    if request.kind == "verify":
        verdict = {"validation_notes": "It fails as described.", "validated": True, "confidence": 0.9}
        return {"findings": [{"id": each, **verdict} for each in request.finding_ids]}
    if request.kind != "search":
        return example_of(request.schema)
    findings, file = [], ""
    for line in request.text.splitlines():
        if heading := re.match(r"=== (.+) \(changed", line):
            file = heading[1]
        elif added := re.match(r"(\d+)\+(.*\bFAULT\b.*)", line):
            findings.append(candidate(file, int(added[1]), added[2].strip()))
    return {"findings": findings}


def candidate(file, line, code, **changes):
    """A finding as a searching model writes it."""
    return {
        "file": file,
        "line_start": line,
        "line_end": line,
        "code_snippet": code,
        "explanation": "An empty list makes this divide by zero.",
        "title": "Division by zero",
        "category": "correctness",
        "subcategory": "logic",
        "severity": "high",
        "suggested_fix": "Return early for an empty list.",
        **changes,
    }


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 2048

    def __init__(self, answer=reviewer, *, provider="compatible", delay=0.0, speed=None, serial=False, port=0):
        """`delay` is seconds for each call, `speed` is output tokens a second, `serial` answers one at a time."""
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.contract, self.delay, self.speed = answer, CONTRACTS[provider], delay, speed
        self.requests, self.recording = [], True
        self.sign_ins = self.in_flight = self.most_in_flight = 0
        self.turn = threading.Lock() if serial else nullcontext()
        self.counting, self.closing = threading.Lock(), threading.Event()

    @property
    def env(self):
        """The settings that point PR Party at this server."""
        origin = f"http://127.0.0.1:{self.server_port}"
        settings = {"": "scripted", "_KEY": KEY, **self.contract.settings(origin)}
        return {f"PRPARTY_MODEL{suffix}": value for suffix, value in settings.items()}

    def asked(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def respond(self, request):
        with self.counting:
            earlier = len(self.requests)
            if self.recording:
                self.requests.append(request)
        try:
            self.contract.check(request)
        except BrokenContract as broken:
            return Error(broken.status, str(broken))
        reply = self.answer(request) if callable(self.answer) else self.answer[min(earlier, len(self.answer) - 1)]
        if reply is HANG:
            self.closing.wait()
            return Error(504)
        if isinstance(reply, Error):
            return reply
        if not isinstance(reply, Stop):
            reply = Stop(reply if isinstance(reply, str) else json.dumps(reply))
        written = len(reply.text or "") // CHARACTERS_PER_TOKEN
        self._work(self.delay + (written / self.speed if self.speed else 0))
        return self.contract.reply(reply, reply.input_tokens or request.tokens, written)

    def _work(self, seconds):
        with self.counting:
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        with self.turn:
            self.closing.wait(seconds)
        with self.counting:
            self.in_flight -= 1


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/identity/token":
            response = self._sign_in(parse_qs(content.decode()))
        else:
            headers = {name.lower(): value for name, value in self.headers.items()}
            response = self.server.respond(Request(self.path, headers, json.loads(content)))
        if not isinstance(response, Error):
            response = Error(200, response)
        body = {"error": {"message": response.body}} if isinstance(response.body, str) else response.body
        with suppress(ConnectionError):  # the client may have given up
            self.send_response(response.status)
            for name, value in {"content-type": "application/json", **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def _sign_in(self, form):
        self.server.sign_ins += 1
        if form != {"grant_type": ["urn:ibm:params:oauth:grant-type:apikey"], "apikey": [KEY]}:
            return Error(400, {"errorCode": "BXNIM0415E", "errorMessage": "Provided API key could not be found."})
        return {"access_token": ACCESS_TOKEN, "expires_in": 3600}

    def log_message(self, *_):
        pass


def main():
    parser = argparse.ArgumentParser(description="Serves a scripted model, and prints the settings for it.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--delay", type=float, default=0.0, help="seconds for each call")
    parser.add_argument("--speed", type=float, help="output tokens a second")
    parser.add_argument("--serial", action="store_true", help="answer one call at a time")
    server = ModelServer(**vars(parser.parse_args()))
    server.recording = False
    print(*(f"{name}={value}" for name, value in server.env.items()), flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
