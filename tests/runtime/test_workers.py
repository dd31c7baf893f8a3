import asyncio
import os
import threading

import pytest

from prparty.context.sources.patch import compare_patch
from prparty.gateway.services import embedded
from prparty.runtime.errors import BadInput, PrPartyError
from prparty.runtime.workers import run_job
from prparty.v1.change_pb2 import Change, ChangedFile, ChangeKind, Hunk
from prparty.v1.context_pb2 import BuildPacksRequest
from prparty.v1.search_pb2 import RunRulesRequest

OWN_ID = "__import__('os').getpid()"


@pytest.fixture
async def beside_a_large_job():
    """A command keeps its first large job to itself, so the next goes to a worker."""
    done = threading.Event()
    first = asyncio.create_task(run_job(done.wait, None, large=True))
    await asyncio.sleep(0)
    yield
    done.set()
    await first


async def test_a_command_does_one_large_job_itself():
    assert await run_job(eval, OWN_ID, large=True) == os.getpid()


async def test_only_large_jobs_leave_the_process(beside_a_large_job):
    assert await run_job(eval, OWN_ID, large=False) == os.getpid()
    assert await run_job(eval, OWN_ID, large=True) != os.getpid()


async def test_a_worker_answers_as_a_thread_does():
    text = "import os\n\ndef remove(request):\n    os.system('rm ' + request.args['name'])\n"
    hunk = Hunk(old_start=1, new_start=1, new_count=4)
    files = [
        ChangedFile(path="views.py", kind=ChangeKind.CHANGE_KIND_ADDED, after=text, hunks=[hunk]),
        ChangedFile(path="notes.txt", kind=ChangeKind.CHANGE_KIND_RENAMED, before="\t" * 3_000_001),
    ]
    services, change = embedded(), Change(files=files)
    request = RunRulesRequest(change=change, paths=[file.path for file in files])
    here, there = await asyncio.gather(*(services.search.run_rules(request) for _ in range(2)))
    assert here == there and "command-injection" in [finding.rule for finding in here.candidates]
    request = BuildPacksRequest(change=change, pack_tokens=8000)
    here, there = await asyncio.gather(*(services.context.build_packs(request) for _ in range(2)))
    assert here == there and here.packs


async def test_bad_input_keeps_its_kind(beside_a_large_job):
    with pytest.raises(BadInput, match="diff"):
        await run_job(compare_patch, "some words", large=True)


async def test_a_crash_is_an_error_that_quotes_nothing(beside_a_large_job, capfd):
    with pytest.raises(PrPartyError, match="ended with status 1"):
        await run_job(int, "the user's code", large=True)
    assert "the user's code" not in capfd.readouterr().err


async def test_giving_up_ends_the_worker(beside_a_large_job, tmp_path):
    note = tmp_path / "id"
    work = f"(open({str(note)!r}, 'w').write(str({OWN_ID})), __import__('time').sleep(600))"
    job = asyncio.create_task(run_job(eval, work, large=True))
    while not (note.exists() and note.read_text()):
        assert not job.done()
        await asyncio.wait([job], timeout=0.02)
    job.cancel()
    await asyncio.wait([job])
    with pytest.raises(ProcessLookupError):
        os.kill(int(note.read_text()), 0)


async def test_a_worker_imports_nothing_from_the_current_directory(beside_a_large_job, tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit(7)")
    monkeypatch.chdir(tmp_path)
    assert await run_job(len, "four", large=True) == 4
