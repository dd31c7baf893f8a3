"""The scripted model in a process of its own, so that its work is not counted as the client's."""

import itertools
import json
import re
import subprocess
import sys
from contextlib import contextmanager

from tests.support.evaluations import talkative
from tests.support.model_server import ModelServer, candidate, reviewer
from tests.support.provider_contracts import Compatible

QUIET = "Find nothing here."
_numbers = itertools.count()
_SUGGESTION = """code_suggestions:
- {{relevant_file: "{file}", language: python, existing_code: "a", improved_code: "b", label: possible issue,
   suggestion_content: Guard it., one_sentence_summary: Guard it, suggestion_summary: Guard it,
   {lines}suggestion_score: 8, why: It can fail.}}
"""


@contextmanager
def scripted_model(*, delay=0.0, speed=None, peer=False):
    """Yields the settings that point PR Party at it. A search has one finding, unless told to be QUIET."""
    options = json.dumps({"delay": delay, "speed": speed, "peer": peer})
    with subprocess.Popen([sys.executable, "-m", __name__, options], stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.kill()


def _one_finding(request):
    if request.kind == "voice":
        return {"lines": [_voiced(json.loads(facts)) for facts in re.findall(r'(?m)^\{"id": .*', request.text)]}
    if request.kind == "other":
        return talkative("A remark of some length. " * 7, "")(request)
    if request.kind != "search":
        return reviewer(request)
    text = request.text
    added = re.search(r"^(\d+)\+ *(\w.{20,})$", text, re.MULTILINE)
    if not added or QUIET in text:
        return {"findings": []}
    file = re.findall(r"^=== (.+) \(changed", text[: added.start()], re.MULTILINE)[-1]
    title = f"Division by zero, case {next(_numbers)}"  # so that no later answer is a remembered one
    return {"findings": [candidate(file, int(added[1]), added[2].strip(), title=title)]}


def _voiced(facts):
    line = re.search(r"lines? (\d+)", facts["where"])[1]
    return {"id": facts["id"], "text": f"Line {line}: {facts['title']}. {facts['fix']}"}


def _one_suggestion(request):
    """PR-Agent asks for suggestions and then for their scores. One reply has the fields of both."""
    file, diff = re.findall(r"(?ms)^## File: '([^']+)'(.*?)(?=^## File|\Z)", request.text)[-1]
    added = re.search(r"(?m)^(\d+) \+", diff)  # only the second request numbers its lines
    lines = f"relevant_lines_start: {added[1]}, relevant_lines_end: {added[1]}, " if added else ""
    return _SUGGESTION.format(file=file, lines=lines)


def _serve(peer, **timing):
    server = ModelServer(_one_suggestion if peer else _one_finding, **timing)
    server.recording = False
    if peer:
        server.contract = _Lenient()
    print(json.dumps(server.env), flush=True)
    server.serve_forever()


class _Lenient(Compatible):
    def check(self, request):
        pass


if __name__ == "__main__":
    _serve(**json.loads(sys.argv[1]))
