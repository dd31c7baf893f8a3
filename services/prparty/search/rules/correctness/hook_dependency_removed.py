from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.removals import is_explained
from prparty.search.analysis.names.origins import names_in
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.calls import Call
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import parts, span, text_of

_HOOKS = ("useEffect", "useLayoutEffect", "useCallback", "useMemo")


def check(file: FileChange) -> Iterator[Hit]:
    old = {_body(call): call for call in file.before.calls_to(*_HOOKS) if len(call.arguments) == 2}
    for call in file.after.calls_to(*_HOOKS):
        if (was := old.get(_body(call))) is None or is_explained(file, span(was.node)[1]):
            continue
        if len(call.arguments) == 1:
            yield Hit(
                span(call.node)[1],
                title=f"`{call.name}` lost its list of dependencies",
                explanation="It now runs after every render, and without end if it sets state.",
                fix=f"Restore `{excerpt(was.arguments[1].text())}`.",
                severity="medium",
            )
            continue
        kept = [text_of(item) for item in parts(call.arguments[1])]
        read = names_in(call.arguments[0], file.after.document)
        for name in map(text_of, parts(was.arguments[1])):
            root = name.partition(".")[0].rstrip("?")
            is_stable = _STABLE.search(root) or f"{root}.current" in _body(call)
            if (
                root in read
                and not is_stable
                and _can_change(root, call, file)
                and not any(item.startswith(root) for item in kept)
            ):
                yield Hit(
                    call.arguments[1],
                    title=f"`{call.name}` still reads `{name}` but no longer depends on it",
                    explanation=f"When `{name}` changes, the hook keeps the value from an earlier render.",
                    fix=f"Put `{name}` back among the dependencies.",
                )


def _can_change(name: str, hook: Call, file: FileChange) -> bool:
    """An import or a constant of the module is the same at every render."""
    document = file.after.document
    component = document.function_around(hook.node)
    return component is None or name in identifiers_in(component.node.text().partition(hook.node.text())[0])


_STABLE = regex(r"^set[A-Z]|^dispatch$|[rR]ef$")


def _body(call: Call) -> str:
    return "".join(text_of(next(iter(call.arguments), None)).split())


RULE = Rule(
    id="hook-dependency-removed",
    kind="correctness/logic",
    severity="low",
    about="""A React hook keeps its body but loses a dependency that the body reads, or its whole list.

    Setters, `dispatch`, refs and names from outside the component never change, so they are left alone.""",
    check=EachFile(check),
    languages=JAVASCRIPT,
    triggers=_HOOKS,
    fires=(Example("User.jsx", before="useEffect(() => load(id), [id]);", after="useEffect(() => load(id), []);"),),
    near_misses=(
        Example(
            "Wait.jsx", "useEffect(() => stop(timer.current), []);", "useEffect(() => stop(timer.current), [timer]);"
        ),
        Example("User.jsx", before="useEffect(() => load(), [id]);", after="useEffect(() => load(), []);"),
    ),
)
