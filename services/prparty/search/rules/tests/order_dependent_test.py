from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.losses import Loss, place_of
from prparty.search.analysis.testing.suite_edits import edits_only_tests, losses, lost_remarks
from prparty.search.analysis.testing.suites import equalities
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import first_line, parts

_ANY_ORDER = regex(
    r"\.(?:sort|sort_by)\b(?! ?[=:])|\.(?:toSorted|order_by|order|some|find)\(|\b(?:sortBy|orderBy)\("
    r"|(?<![\w.])(?:sorted|set|frozenset|Counter)\((?!\))"
    r"|\bnew Set\b|\b(?:sort|slices)\.(?:Sort|Strings|Ints|Slice)\w*|\b(?:LinkedHash|Tree)(?:Map|Set)\b|\bOrderedDict\b"
    r"|assert(?:Count|Items|Set|JSON)Equal|\bassertIn\b|ordered=False|sort_keys|arrayContaining|toContain(?:Equal)?\b"
    r"|toIncludeSameMembers|\.members\b|ElementsMatch|JSONEq\b|\w+InAnyOrder|JSONAssert|match_array|contain_exactly"
    r"|assert_same_elements|assert_includes|ORDER BY|\.sorted\(|Comparator\.|ConsistOf|SortSlices|\bto_set\b"
    r"|\.(?:find_by!?|detect)\b|\bto (?:include|match)\b|\b(?:require|assert)\.Contains\b|\bhasItems?\b"
    r"|\b(?:QueryDict|parse_qsl?|URLSearchParams|assertURLEqual|Set\.of|toSet)\b|\{[^{}:\n]{1,80} for \w+ in "
)
# These also serve where order has no part, so they count only when a position takes their place.
_LOOKUPS = (
    *("some", "find", "assertIn", "toContain", "toContainEqual", "assert_includes", "find_by", "find_by!"),
    *("detect", "to include", "to match", "require.Contains", "assert.Contains", "hasItem", "hasItems"),
)
_ORDER_REMARK = regex(
    r"(?i)(?:no|not|n't) guaranteed? (?:\w+ )?order|order\w* (?:\w+ ){0,3}(?:not|n't) guarant|unordered"
)
_WHOLE_LIST = regex(r"(?i)(?:equal|\beq\b|==)[^\n]{0,80}?\[[^\[\]]{1,200},[^\[\]]{1,200}\]")
_IGNORES_ORDER = regex(
    r"assertCountEqual|ElementsMatch|InAnyOrder|match_array|contain_exactly|(?i:_same_|any_?order|unordered)"
)
_BY_POSITION = regex(r"\[\d\]|\.get\(\d\)|\.(?:first|last)\b")
_COMPARES = regex(r"(?i)equal|\beq\b|==|containsExactly|\.is\(|\bHash(?:Map|Set)\b|toMatch")
_UNORDERED = regex(r"(?:list|tuple)\((?:set\(|\{[^:}]*\}|os\.listdir\()|os\.listdir\(|glob\.glob\(")
_MOST_NEW_NAMES = 3


def check(file: FileChange) -> Iterator[Hit]:
    for loss in losses(file, _ANY_ORDER):
        if _now_depends_on_order(loss, file):
            yield Hit(
                loss.span,
                title="The test now depends on the order of its results",
                explanation=f"It no longer uses `{loss.what}`. Unless the order is guaranteed, the test passes or "
                "fails by chance.",
                fix=f"Bring `{loss.what}` back, or make the order part of what is asked for.",
            )
    for edit, remark in lost_remarks(file, _ORDER_REMARK) if file.change.shared(edits_only_tests) else ():
        if not _ANY_ORDER.search(edit.new) and not _ANY_ORDER.search(edit.old):
            yield Hit(
                place_of(edit),
                title="The test now depends on the order of its results",
                explanation=f'The code that this replaces allowed for any order: "{remark}".',
                fix="Keep the code that allowed for it.",
            )
    if file.after.language == "python":
        yield from _unordered_comparisons(file.after)


def _now_depends_on_order(loss: Loss, file: FileChange) -> bool:
    if loss.what in _LOOKUPS:
        is_by_position = len(_BY_POSITION.findall(loss.new_text)) > len(_BY_POSITION.findall(loss.edit.old))
        is_listed = loss.edit.old.count(loss.what) > 1 and _WHOLE_LIST.search(loss.new_text) is not None
        is_listed = is_listed and not _ANY_ORDER.search(loss.new_text) and not _WHOLE_LIST.search(loss.edit.old)
        return file.change.shared(edits_only_tests) and (is_by_position or is_listed)
    if _IGNORES_ORDER.search(loss.new_text) and not _IGNORES_ORDER.search(loss.old_line):
        return False
    if file.shared(_calls_a_new_helper) or file.change.shared(_adds_an_order) or _is_rewritten(loss, file):
        return False
    if file.change.shared(edits_only_tests):
        return True
    # The code changed too, so the test may now be about something else.
    names = identifiers_in(loss.old_line)
    return _COMPARES.search(loss.new_text) is not None and len(names & identifiers_in(loss.new_text)) * 2 > len(names)


def _calls_a_new_helper(file: FileChange) -> bool:
    """The safeguard may have moved into it."""
    names = {function.name for function in file.after.functions if not function.name.lower().startswith("test")}
    new = names - file.shared(_old_names) - {""}
    return any(call.name in new for call in file.after.calls)


def _is_rewritten(loss: Loss, file: FileChange) -> bool:
    return len(identifiers_in(loss.new_text) - file.shared(_old_names)) > _MOST_NEW_NAMES


def _old_names(file: FileChange) -> set[str]:
    return identifiers_in(file.source.before)


def _adds_an_order(change: WholeChange) -> bool:
    texts = (file.added_text.lower() for path, file in change.files.items() if not is_test_path(path))
    return any("sort" in text or "order" in text for text in texts)


def _unordered_comparisons(code: Code) -> Iterator[Hit]:
    for node, sides in code.shared(equalities):
        unordered = next((side for side in sides if _UNORDERED.match(side.text())), None)
        is_against_list = any(side.kind() == "list" and len(parts(side)) > 1 for side in sides)
        if unordered and is_against_list and unordered.text() not in code.file.source.before:
            yield Hit(
                first_line(node),
                title=f"`{excerpt(unordered.text())}` has no fixed order",
                explanation="It is compared with a list, so the test passes or fails by chance.",
                fix="Sort it before comparing.",
            )


RULE = Rule(
    id="order-dependent-test",
    kind="tests/flaky",
    severity="low",
    about="""A test stops sorting its results, or compares an unordered collection with a list.

    Databases, maps and sets return things in an order that holds on one machine and not on the next. The rule is silent
    when the same change gives the results an order.""",
    check=EachFile(check),
    languages=CODE,
    files="tests",
    fires=(
        Example("test_tags.py", "self.assertEqual(t, ['a', 'b'])", "self.assertIn('a', t)\nself.assertIn('b', t)"),
        Example("tag_spec.rb", "expect(Tag.last).to be_red", before="expect(Tag.find_by(name: 'a')).to be_red"),
        Example(
            "tags.test.js", "expect(tags()).toEqual(['a', 'b']);", before="expect(tags().sort()).toEqual(['a', 'b']);"
        ),
        Example("tags_test.go", "assert.Equal(t, want, Tags())", before="assert.ElementsMatch(t, want, Tags())"),
        Example("test_tags.py", "assert os.listdir(folder) == ['a', 'b']"),
    ),
    near_misses=(
        Example("test_tags.py", "assert_same_tags(tags(), wanted)", before="assert set(tags()) == wanted"),
        Example("test_tags.py", "self.assertCountEqual(a, b)", before="self.assertEqual(sorted(a), sorted(b))"),
        Example("test_tags.py", "assert count_by(colour, shelf) == expected", before="assert sorted(tags()) == ['a']"),
        Example("test_tags.py", "assert self.bill == 1", before="assert self.order == cache.set(1)"),
        Example("test_tags.py", "assert set(tags()) == {'a', 'b'}", before="assert sorted(tags()) == ['a', 'b']"),
        Example("test_tags.py", "x = 1\n", before="x = 1\ndef test_tags():\n    assert sorted(tags()) == ['a', 'b']"),
    ),
)
