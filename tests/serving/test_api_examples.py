"""Runs the examples in docs/api.md."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.gateways import DIFF
from tests.support.programs import program
from tests.support.servers import PATIENCE

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```(sh|python)\n(.*?)```", PAGE, re.DOTALL)
OUTPUTS = {
    "curl-result": r'^\{"id":"\w+","verdict":.*"file":"orders.py"',
    "curl-stream": r"^id: 1\nevent: review_start\n.*event: evaluation_complete\n.*event: review_complete\n",
    "curl-resume": r"^id: 4\n.*event: review_complete\n",
    "grpcurl": r'rpc Review .*"SERVING".*"verdict": "VERDICT_APPROVED"',
    "python-client": r"^orders.py:2 .*\nVERDICT_\w+\n$",
    "python-grpc": r"^1 review_start\n.* review_complete\n$",
}


@pytest.mark.parametrize(("example", "name"), list(zip(EXAMPLES, OUTPUTS, strict=True)), ids=list(OUTPUTS))
async def test_example(serve, tmp_path, example, name):
    language, code = example
    if language == "sh":
        program(name.partition("-")[0])
    (tmp_path / "change.diff").write_text(DIFF)
    gateway = await serve(API_TOKENS="t" * 16, TOKEN="t" * 16)
    done = await asyncio.to_thread(
        subprocess.run,
        ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"GRPC": gateway.grpc, "HTTP": gateway.url},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    assert re.search(OUTPUTS[name], done.stdout, re.DOTALL), done.stdout
