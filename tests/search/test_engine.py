"""The engine reports only what the change did, and never hides a rule's failure."""

import dataclasses
import gc
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prparty.gateway.services import embedded
from prparty.search.engine.rule import EachSide, Hit, Rule
from prparty.search.engine.runner import run_rules
from prparty.search.service import SearchService
from prparty.v1.change_pb2 import FileStatus
from prparty.v1.review_pb2 import Verdict
from prparty.v1.search_pb2 import RunRulesResponse
from tests.support.reviews import review_of


def explodes(code):
    for call in code.calls_to("explode"):
        yield Hit(
            call.node, f"{call.node.text()} explodes", "It explodes.", "Don't.", edit=(call.node, FIXES[code.path])
        )


FIXES = {"a.py": "calm()", "b.py": "calm(", "c.py": "calm()"}


def review(before, after, check=explodes):
    rule = Rule("explosion", "correctness/logic", "high", "Explodes.", EachSide(check))

    class OneRule(SearchService):
        async def run_rules(self, request):
            candidates, gaps = run_rules(request.change, list(request.paths), [rule])
            return RunRulesResponse(candidates=candidates, gaps=gaps)

    return review_of(before, after, dataclasses.replace(embedded(), search=OneRule()))


def places(before, after):
    findings = review(before, after).findings
    return sorted((finding.file, line) for finding in findings for line in (finding.line_start, *finding.also_at))


BASE = "def first(x):\n    prepare(x)\n    fuse.explode(x)\n\n\ndef second():\n    return 1\n"


@pytest.mark.parametrize(
    "after",
    [
        pytest.param({"a.py": BASE.replace("prepare", "set_up")}, id="beside an edit"),
        pytest.param({"a.py": BASE.replace("(x)\n\n", "(x)\n    finish()\n\n")}, id="above an appended line"),
        pytest.param({"a.py": BASE.replace("    fuse", "    if x:\n        fuse")}, id="indented"),
        pytest.param({"a.py": BASE.replace("x)", "value)").replace("fuse", "wick")}, id="renamed"),
        pytest.param({"a.py": BASE.replace("explode(x)", "explode(\n        x,\n        3,\n    )")}, id="edited"),
        pytest.param({"a.py": "def second():\n    fuse.explode(x)\n    return 1\n"}, id="moved in the file"),
        pytest.param({"a.py": None, "b.py": BASE}, id="file renamed"),
        pytest.param(
            {"a.py": "def second():\n    return 1\n", "b.py": "class B:\n  def f(y): wick.explode(y)\n"}, id="moved"
        ),
    ],
)
def test_a_fault_of_the_base_is_not_reported(after):
    assert places({"a.py": BASE}, after) == []


def test_a_new_copy_of_an_old_fault_is_reported():
    assert places({"a.py": BASE}, {"a.py": BASE.replace("return 1", "fuse.explode(x)")}) == [("a.py", 7)]
    edited = BASE.replace("prepare", "set_up")
    assert places({"a.py": BASE}, {"a.py": edited, "b.py": "fuse.explode(x)\n"}) == [("b.py", 1)]


def test_a_fault_that_a_deletion_causes_on_an_untouched_line_is_reported():
    def unprepared(code):
        return [] if code.calls_to("prepare") else explodes(code)

    (finding,) = review({"a.py": BASE}, {"a.py": BASE.replace("    prepare(x)\n", "")}, unprepared).findings
    assert (finding.line_start, finding.code_snippet) == (2, "    fuse.explode(x)")


@settings(max_examples=15)
@given(st.permutations(range(5)), st.booleans())
def test_shuffling_functions_reports_only_an_added_fault(order, add):
    functions = [f"def f{n}():\n    step{n}()\n    explode({n})\n" for n in range(5)]
    after = "\n".join(functions[n] for n in order) + "\ndef last():\n    explode('new', 2)\n" * add
    titles = [finding.title for finding in review({"a.py": "\n".join(functions)}, {"a.py": after}).findings]
    assert titles == ["explode('new', 2) explodes"] * add


def test_a_replacement_is_offered_only_if_it_parses():
    text = "é = 1\nprint('é', explode(1))\n"
    good, broken = review({}, {"a.py": text, "b.py": text}).findings
    assert good.replacement == "print('é', calm())"
    assert not broken.HasField("replacement")


def test_a_rule_that_throws_fails_its_file_and_never_approves():
    def fragile(code):
        if code.path == "a.py":
            raise KeyError("private code")
        return []

    result = review({}, {"a.py": "x = 1\n", "c.py": "y = 2\n"}, fragile)
    assert (result.verdict, result.complete) == (Verdict.VERDICT_INCOMPLETE, False)
    assert [file.status for file in result.files] == [FileStatus.FILE_STATUS_FAILED, FileStatus.FILE_STATUS_REVIEWED]
    assert result.gaps[0].reason == "rule explosion failed: KeyError"


def test_a_change_too_large_to_keep_in_memory_still_tells_a_move_from_a_new_fault():
    padding = f"# {'words ' * 16}\n" * 4_000
    before = {f"m{number}.py": f"{padding}size = 1\n" for number in range(8)} | {"b.py": f"{padding}fuse.explode(1)\n"}
    after = dict.fromkeys(before, f"{padding}size = 2\n") | {"a.py": "fuse.explode(1)\n", "c.py": "explode(2, 3)\n"}
    assert places(before, after) == [("c.py", 1)]


def test_a_run_frees_its_files_without_the_collector():
    seen = []

    def remember(code):
        seen.extend(map(weakref.ref, (code, code.file, code.file.change)))
        return []

    gc.disable()
    try:
        review({}, {"a.py": BASE}, remember)
        assert [reference() for reference in seen] == [None, None, None]
    finally:
        gc.enable()
