import json
import re
import threading

import pytest

from prparty.domain.council import AGENTS, AUTHOR, QA, REVIEWER
from prparty.v1.stage_pb2 import Depth
from tests.support.evaluations import CART, council, evaluation_events, evaluation_of, seat_of, talkative
from tests.support.model_server import Error

BASE = {"README.md": "A shop.\n"}
CHANGE = {"cart.py": CART}


def prompts(model):
    return {seat_of(request): request.text for request in model.requests}


def module(functions):
    return "".join(
        f"def step_{n}(order, limit):\n    return min(order.amount * {n}, limit)\n\n" for n in range(functions)
    )


def test_the_five_are_asked_at_once_and_speak_in_order(serve_model):
    together, answer = threading.Barrier(5, timeout=20), council()
    serve_model(lambda request: (together.wait(), answer(request))[1])
    events = evaluation_events(BASE, CHANGE)
    one_round = ["round_start", *["agent_complete"] * 5, "round_complete"]
    assert [e.WhichOneof("kind") for e in events] == ["evaluation_start", *one_round * 3, "evaluation_complete"]
    assert [e.agent_complete.agent for e in events if e.HasField("agent_complete")] == list(AGENTS) * 3
    result = events[-1].evaluation_complete
    assert (result.complete, result.usage.calls, result.overall_score, result.quality_score) == (True, 15, 5.9, 5.4)


def test_a_question_reaches_its_agent_and_the_last_round_counts(serve_model):
    replies = {
        ("qa_engineer", 1): {
            "questions": [{"to": "developer_author", "text": "Why allow a negative discount?"}],
            "concerns": [{"text": "No lower bound.", "file": "cart.py", "line": 2}, {"text": "Odd.", "file": "x.py"}],
            "test_coverage": 9,
        },
        ("developer_author", 2): {"answer_to_qa_engineer": "Surcharges use it."},
        ("qa_engineer", 3): {"test_coverage": 2, "recommendations": ["Test a surcharge."]},
    }
    model = serve_model(council(replies))
    result, sent = evaluation_of(BASE, CHANGE), prompts(model)
    assert "total new>2" in sent["senior_architect", 1] and "negative discount" not in sent["developer_author", 1]
    assert "qa_engineer asks you: Why allow a negative discount?" in sent["developer_author", 2]
    assert "asks you" not in sent["senior_architect", 2] and "if discount > 1" in sent["senior_architect", 2]
    assert "Surcharges use it." in sent["qa_engineer", 3]
    assert [concern.file for concern in result.rounds[0].turns[-1].concerns] == ["cart.py", ""]
    assert [(each.to, each.text) for each in result.rounds[1].turns[1].answers] == [(QA, "Surcharges use it.")]
    assert result.metrics["test_coverage"].value == 2
    assert [(each.agent, each.text) for each in result.recommendations] == [(QA, "Test a surcharge.")]


@pytest.mark.parametrize("reply", [{"code_quality": 11}, "no JSON"])
def test_a_bad_reply_gets_one_repair_and_then_its_agent_is_absent(serve_model, reply):
    model = serve_model(council({("developer_reviewer", 1): reply}))
    result = evaluation_of(BASE, CHANGE, depth=Depth.DEPTH_FAST)
    assert len(model.requests) == 6 and len(result.rounds) == 1
    assert [turn.agent for turn in result.rounds[0].turns if turn.absent] == [REVIEWER]
    assert not result.complete and "Developer Reviewer" in result.gaps[0].reason
    assert result.metrics["code_quality"].value == 5


def test_figures_count_when_the_remarks_are_missing_or_misshapen(serve_model):
    loose = {"position": None, "concerns": ["No lower bound."], "questions": ["Why?"], "test_coverage": 2}
    model = serve_model(council({("qa_engineer", 1): loose}))
    result = evaluation_of(BASE, CHANGE, depth=Depth.DEPTH_FAST)
    turn = result.rounds[0].turns[-1]
    assert (result.complete, len(model.requests), result.metrics["test_coverage"].value) == (True, 5, 2)
    assert ([concern.text for concern in turn.concerns], list(turn.questions)) == (["No lower bound."], [])


def test_a_dodged_question_is_no_turn_and_an_earlier_round_fills_nothing_in(serve_model):
    replies = {
        ("qa_engineer", 1): {"questions": [{"to": "developer_author", "text": "Why?"}]},
        ("developer_author", 2): {"answer_to_qa_engineer": " "},
        ("qa_engineer", 3): Error(400),
    }
    serve_model(council(replies))
    result = evaluation_of(BASE, CHANGE)
    assert [[turn.agent for turn in held.turns if turn.absent] for held in result.rounds] == [[], [AUTHOR], [QA]]
    assert "test_coverage" not in result.metrics and not result.HasField("overall_score")


def test_a_round_that_all_miss_is_the_last(serve_model):
    serve_model(lambda request: Error(401))
    result = evaluation_of(BASE, CHANGE)
    assert len(result.rounds) == 1 and not result.metrics and not result.complete


def test_6000_tokens_of_diff_cost_under_80000_with_the_shared_parts_first(serve_model):
    thirty_five_words = " ".join(["the `step_12` helper ignores negative order amounts"] * 5)
    model = serve_model(talkative(thirty_five_words, "steps.py", 200))
    assert len(module(330)) > 6000 * 4 - 330 * 3  # a diff adds a mark to each line
    assert evaluation_of(BASE, {"steps.py": module(330)}).complete
    assert sum(request.tokens + len(json.dumps(request.schema)) // 4 for request in model.requests) <= 80_000
    for number in (1, 2, 3):
        texts = [text for (_, held), text in prompts(model).items() if held == number]
        assert len({text.rpartition("# You are ")[0] for text in texts}) == 1


def test_a_large_diff_is_read_in_parts_by_every_agent(serve_model, monkeypatch):
    model = serve_model(council())
    monkeypatch.setenv("PRPARTY_MODEL_WINDOW", "6000")
    result = evaluation_of(BASE, {"steps.py": module(200)}, depth=Depth.DEPTH_FAST)
    parts = [request.text for request in model.requests if seat_of(request)[0] == "qa_engineer"]
    assert len(parts) > 1 and result.complete
    assert sorted(int(n) for part in parts for n in re.findall(r"\+def step_(\d+)", part)) == list(range(200))
    assert (result.metrics["actual_time_hours"].value, result.metrics["code_quality"].value) == (5 * len(parts), 5)


def test_secrets_reach_neither_the_model_nor_the_result(serve_model):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    model = serve_model(talkative(f"I guess {secret}", "keys.py", 1))
    result = evaluation_of(BASE, {"keys.py": f'TOKEN = "{secret}"\n'})
    assert "TOKEN = " in prompts(model)["qa_engineer", 2]
    assert secret not in str(result) + "".join(request.text for request in model.requests)


def test_a_diff_past_the_budget_costs_nothing(serve_model, monkeypatch):
    model = serve_model(council())
    monkeypatch.setenv("PRPARTY_TOKEN_BUDGET", "20000")
    result = evaluation_of(BASE, {"steps.py": module(330)})
    assert not model.requests and not result.complete and "PRPARTY_TOKEN_BUDGET" in result.gaps[0].reason


def test_a_part_that_overflows_the_servers_window_is_halved(serve_model):
    answer = council()
    serve_model(lambda request: Error(400, "context length exceeded") if request.tokens > 3000 else answer(request))
    assert evaluation_of(BASE, {"steps.py": module(150)}, depth=Depth.DEPTH_FAST).complete
