"""Reviews with a scripted model: what it finds, and what becomes of its failures and inventions."""

import tempfile

import pytest

from prparty.gateway.models.file_memory import FileMemory
from prparty.gateway.pipeline import Pipeline
from prparty.gateway.services import embedded
from prparty.v1.change_pb2 import FileStatus
from prparty.v1.request_pb2 import ReviewRequest
from prparty.v1.review_pb2 import Verdict
from prparty.v1.source_pb2 import LocalRepository
from prparty.v1.stage_pb2 import Depth, Stage
from tests.support.model_server import HANG, Error, Stop, candidate, reviewer
from tests.support.reviews import events_of, make_bare_repository

# Rust has no rules, so every finding on it is the model's.
FAULTY = {"mean.rs": "fn mean(all: &[u32]) -> u32 {\n    sum(all) / all.len() // FAULT\n}\n"}
TOKEN = "ghp_" + "q7Zk2LmX9vB4nR8tW1yC5dF3hJ6pS0aGeUiO"
LEAKING = {"deploy.sh": f"TOKEN={TOKEN}\n"}


def modules(count, lines=100):
    return {
        f"src/part{n % 7}/module{n}.rs": "".join(
            f"const RATE_{n}_{i}: u32 = scale({i}, limit);\n" for i in range(lines)
        )
        for n in range(count)
    }


def only_for(kind, reply):
    return lambda request: reply if request.kind == kind else reviewer(request)


async def review(after, before=None, memory=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        make_bare_repository(folder, before or {}, after)
        request = ReviewRequest(local=LocalRepository(path=folder, base="base", head="head"), verbose=True, **options)
        events = [event async for event in Pipeline(embedded()).review(request, run_id="test", memory=memory)]
    return events[-1].review_complete


async def test_a_finding_is_searched_validated_voiced_and_counted(serve_model):
    model = serve_model()
    events = await events_of({}, FAULTY)
    result = events[-1].review_complete
    [finding] = result.findings
    assert (finding.line_start, finding.validated, finding.confidence, finding.damage) == (2, True, 0.9, 55)
    assert (result.verdict, result.complete) == (Verdict.VERDICT_CHANGES_REQUIRED, True)
    assert [request.kind for request in model.requests] == ["search", "verify", "voice"]
    assert result.usage.input_tokens == sum(request.tokens for request in model.requests)
    assert set(result.usage.stages) == {"search", "validation", "voice"}
    stages = [event.stage_complete.stage for event in events if event.HasField("stage_complete")]
    assert stages[:4] == [Stage.STAGE_CONTEXT, Stage.STAGE_RULES, Stage.STAGE_SEARCH, Stage.STAGE_VALIDATION]


async def test_inventions_are_dropped_and_a_true_quote_moves_its_lines(serve_model):
    claims = [
        candidate("ghost.rs", 2, "sum(all) / all.len()"),
        candidate("mean.rs", 2, "unsafe { launch() }"),
        candidate("mean.rs", 40, "2+    sum(all) / all.len()", severity="HIGH", subcategory="arithmetic"),
    ]
    serve_model(only_for("search", {"findings": claims}))
    result = await review(FAULTY)
    assert [(each.file, each.line_start, each.subcategory) for each in result.findings] == [("mean.rs", 2, "other")]
    assert len(result.dropped) == 2


@pytest.mark.parametrize(("validated", "confidence", "kept"), [(False, 0.9, 0), (True, 0.69, 0), (True, 0.7, 1)])
async def test_the_validator_decides(serve_model, validated, confidence, kept):
    judgement = {"id": "c1", "validation_notes": "Traced.", "validated": validated, "confidence": confidence}
    serve_model(only_for("verify", {"findings": [judgement]}))
    result = await review(FAULTY)
    assert (len(result.findings), len(result.dropped), result.complete) == (kept, 1 - kept, True)


@pytest.mark.parametrize("reply", [{"findings": []}, "Yes, all true.", Stop("{", "length")])
async def test_an_unjudged_finding_stays_without_damage_and_is_asked_about_again(serve_model, tmp_path, reply):
    model = serve_model(only_for("verify", reply))
    result = await review(FAULTY, memory=FileMemory(tmp_path))
    assert [(each.validated, each.damage) for each in result.findings] == [(False, 0)]
    assert result.verdict == Verdict.VERDICT_INCOMPLETE
    model.answer = reviewer
    assert (await review(FAULTY, memory=FileMemory(tmp_path))).total_damage == 55


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Error(400, f"no such thing as {TOKEN}"), "HTTP 400"),
        (HANG, "PRPARTY_DEADLINE"),
        (Stop(None, refusal="No."), "refused"),
        ("It all looks fine.", "no valid JSON"),
        ('{"findings": [{"file": "me', "no valid JSON"),
        (Stop('{"findings": []}', "length"), "PRPARTY_MODEL_OUTPUT"),
        (Stop('{"findings": []}', input_tokens=300), "PRPARTY_MODEL_WINDOW"),
    ],
)
async def test_a_failed_search_is_a_named_gap_and_the_rules_findings_stay(serve_model, monkeypatch, reply, words):
    monkeypatch.setenv("PRPARTY_DEADLINE", "3" if reply is HANG else "30")
    model = serve_model(only_for("search", reply))
    result = await review(FAULTY | LEAKING)
    [gap] = result.gaps
    assert words in gap.reason
    assert (result.complete, {file.status for file in result.files}) == (False, {FileStatus.FILE_STATUS_FAILED})
    assert [finding.subcategory for finding in result.findings] == ["secrets"]
    assert model.asked("verify") == []
    assert TOKEN not in str(result) + str(model.requests)


async def test_a_failure_is_no_approval_and_is_not_remembered(serve_model, tmp_path):
    model = serve_model([Error(401)])
    assert (await review(FAULTY, memory=FileMemory(tmp_path))).verdict == Verdict.VERDICT_INCOMPLETE
    model.answer = reviewer
    assert (await review(FAULTY, memory=FileMemory(tmp_path))).verdict == Verdict.VERDICT_CHANGES_REQUIRED


async def test_the_validator_hears_of_a_rules_finding_but_cannot_dismiss_it(serve_model):
    claim = candidate("deploy.sh", 2, 'login "$TOKEN"', severity="low")
    refusals = [{"id": name, "validated": False, "confidence": 0} for name in ("c1", "c2")]
    model = serve_model([{"findings": [claim]}, {"findings": refusals}, {"lines": []}])
    result = await review({"deploy.sh": LEAKING["deploy.sh"] + 'login "$TOKEN"\n'})
    [finding] = result.findings
    assert (finding.subcategory, finding.validated) == ("secrets", True)
    assert finding.title in model.asked("verify")[0].text


async def test_what_several_packs_report_of_the_whole_change_is_said_once(serve_model):
    def untested(request):
        reply = reviewer(request)
        for finding in reply["findings"] if request.kind == "search" else []:
            finding |= {"category": "tests", "subcategory": "coverage"}
        return reply

    model = serve_model(untested)
    result = await review({path: text + "go(); // FAULT\n" for path, text in modules(2, lines=400).items()})
    assert (len(model.asked("verify")), len(result.findings), result.complete) == (2, 1, True)


async def test_a_voice_failure_changes_only_the_wording(serve_model):
    serve_model()
    voice = serve_model([Error(401)], prefix="PRPARTY_VOICE_")
    result = await review(FAULTY)
    assert (result.complete, result.total_damage, len(voice.requests)) == (True, 55, 1)
    assert "line 2" in result.findings[0].voices[0].text


@pytest.mark.parametrize("overflow", [Error(400, "maximum context length exceeded"), Stop("{", "length")])
async def test_a_pack_that_is_too_large_is_split_until_every_line_is_read(serve_model, overflow):
    model = serve_model(lambda request: overflow if request.tokens > 2200 else reviewer(request))
    change = modules(2, lines=250) | FAULTY
    result = await review(change)
    read = "".join(request.text for request in model.asked("search") if request.tokens <= 2200)
    assert all(read.count(line) == 1 for path, text in change.items() for line in text.split("\n") if "RATE" in line)
    assert (result.complete, result.total_damage) == (True, 55)


async def test_a_spent_budget_is_incomplete(serve_model, monkeypatch):
    monkeypatch.setenv("PRPARTY_TOKEN_BUDGET", "15000")
    serve_model()
    result = await review(modules(20))
    assert result.verdict == Verdict.VERDICT_INCOMPLETE
    assert "PRPARTY_TOKEN_BUDGET" in result.gaps[0].reason
    assert 0 < result.usage.input_tokens <= 15000
    assert 0 < len(result.gaps[0].paths) < 20


async def test_a_deep_review_adds_a_search_for_each_character_and_says_a_fault_once(serve_model):
    model = serve_model()
    result = await review(FAULTY, depth=Depth.DEPTH_DEEP)
    assert len({request.text for request in model.asked("search")}) == 7
    assert (len(model.asked("verify")), len(result.findings)) == (1, 1)


async def test_all_of_a_large_change_is_read_and_a_one_file_push_costs_a_fifth_at_most(serve_model, tmp_path):
    model = serve_model()
    change = modules(100) | FAULTY | LEAKING
    first = await review(change, memory=FileMemory(tmp_path))
    sent = set("\n".join(request.text for request in model.requests).split("\n"))
    for text in modules(100).values():
        assert {f"{number}+{line}" for number, line in enumerate(text.splitlines(), 1)} <= sent
    assert TOKEN not in str(model.requests)
    assert first.complete

    path = min(modules(100))
    second = await review(change | {path: "// More.\n" * 40 + change[path]}, memory=FileMemory(tmp_path))
    assert 0 < second.usage.input_tokens <= 0.2 * first.usage.input_tokens
    assert second.findings == first.findings


async def test_a_damaged_or_unwritable_memory_only_costs_a_new_answer(serve_model, tmp_path):
    serve_model()
    await review(FAULTY, memory=FileMemory(tmp_path))
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:-3])
    for folder in (tmp_path, file):
        result = await review(FAULTY, memory=FileMemory(folder))
        assert (result.total_damage, result.usage.calls) == (55, 3)


async def test_another_model_does_not_inherit_answers(serve_model, tmp_path, monkeypatch):
    serve_model()
    await review(FAULTY, memory=FileMemory(tmp_path))
    monkeypatch.setenv("PRPARTY_MODEL", "another")
    assert (await review(FAULTY, memory=FileMemory(tmp_path))).usage.remembered_answers == 0


async def test_the_file_memory_is_bounded(tmp_path):
    memory = FileMemory(tmp_path, most_answers=5)
    for number in range(20):
        await memory.remember(str(number), b"answer")
    assert len(list(tmp_path.iterdir())) == 5
