from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.control.nullness import NOTHING, Test, Use, handed_on, null_tests, uses
from prparty.search.analysis.control.paths import statement_of
from prparty.search.analysis.edits.counterparts import counterpart, edited_scopes, is_rewritten
from prparty.search.analysis.names.origins import names_in
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.calls import as_call, assignment
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, first_line, offset, span, text_of

_OPTIONAL = regex(r"(\w+)(?:\?:|:.{0,80}\| (?:null|undefined|None)| = .{0,200}null=True| +\*\w)")
_NEAR = 8
_FEW_LINES = 12
_MOST_TESTS = 12  # a function that loses more is being rewritten


def check(file: FileChange) -> Iterator[Hit]:
    reported: set[int] = set()
    for old, new in reversed(file.shared(edited_scopes)):
        if not file.before.is_changed(old.node):
            continue
        tests = [test for test in null_tests(old.node, file.before.document) if file.before.is_changed(test.node)]
        for test, use in _left_unguarded(tests, old, new, file) if tests and not is_rewritten(old, new, file) else ():
            if offset(use.node) not in reported:
                reported.add(offset(use.node))
                yield _hit(test, use, file)


def _left_unguarded(tests: list[Test], old: Function, new: Function, file: FileChange) -> Iterator[tuple[Test, Use]]:
    before, after = file.before.document, file.after.document
    remaining = null_tests(new.node, after)
    rewritten = {test.value for test in remaining if file.after.is_changed(test.node)}
    lost = {test.value: test for test in reversed(tests[:_MOST_TESTS]) if test.value not in rewritten}
    if not lost:
        return
    old_text = "".join(old.node.text().replace("?.", ".").replace("&.", ".").split())
    found = uses(new.node, after)
    # Where the test is all that goes, it was there for whatever the value is given to.
    is_only_loss = (
        identifiers_in(new.node.text()) <= identifiers_in(old.node.text()) and len(file.removed) <= _FEW_LINES
    )
    given = handed_on(new.node, after) if is_only_loss else []
    for use in (*found, *(use for use in given if use.value in lost and lost[use.value].form == "null")):
        test = lost.get(use.value)
        if test is None or span(use.node)[1] < file.before.line_map.follow(first_line(test.node)):
            continue
        del lost[use.value]
        if any(other.value == use.value and _may_guard(other, use) for other in remaining):
            continue
        if file.after.line_map.follow(first_line(use.node)) > span(statement_of(test.node).parent() or test.node)[1]:
            continue  # the test never guarded it
        # The use is an old one, or takes the place of a call that allowed for null.
        is_in_place = first_line(use.node) == counterpart(file, first_line(test.node))
        had_fallback = text_of(test.node.field("operator")) in ("||", "??", "or") and test.form == "truth"
        stays = "".join(use.node.text().split()) in old_text or (
            is_in_place and (test.node.kind() in before.grammar.calls or had_fallback)
        )
        was, now = _sources(use.value, old, before), _sources(use.value, new, after)
        if stays and now <= was and bool(now) == bool(was) and not _is_vetted(use, new, file):
            yield test, use


def _may_guard(test: Test, use: Use) -> bool:
    """A test that comes first, unless it stands in a block that has ended by the use."""
    statement = statement_of(test.node)
    is_earlier = offset(statement) <= offset(use.node)
    return is_earlier and contains(statement.parent() or statement, use.node)


def _sources(value: str, function: Function, document: Document) -> set[str]:
    """The parameter and assignments that give the value. If they changed, it may no longer be able to be absent."""
    root = value.partition(".")[0].partition("[")[0]
    closures = (
        Function(node, document.grammar) for node in document.nodes(*document.grammar.closures, within=function.node)
    )
    parameters = (parameter for scope in (function, *closures) for parameter in scope.parameters)
    given = {parameter.node.text() for parameter in parameters if root in identifiers_in(parameter.name)}
    for node, targets, values in map(assignment, document.nodes(*document.grammar.assignments, within=function.node)):
        if values and root in names_in(values[0], document) and not as_call(values[0], document.grammar):
            continue  # it only refines the value
        if any(target.text() == value or root in names_in(target, document) - {"self"} for target in targets):
            call = as_call(next(iter(values), None), document.grammar)
            given.add(call.callee if call else "".join(node.text().split()))
    return given


def _is_vetted(use: Use, function: Function, file: FileChange) -> bool:
    """Whether a new call before the use may do the testing instead, or the change retypes the field."""
    for call in file.after.document.calls(within=function.node):
        is_earlier = offset(call.node) < offset(use.node) and not contains(call.node, use.node)
        is_given = any(f"{use.value}.".startswith(f"{text_of(given)}.") for given in (*call.arguments, call.receiver))
        if is_earlier and is_given and file.after.is_changed(call.node) and call.callee not in file.source.before:
            return True
    return use.value.rpartition(".")[2] in file.change.shared(_no_longer_optional)


def _no_longer_optional(change: WholeChange) -> set[str]:
    lines = (line.strip() for file in change.files.values() for _, line in file.removed)
    return {match[1] for line in lines if (match := _OPTIONAL.match(line))}


def _hit(test: Test, use: Use, file: FileChange) -> Hit:
    nothing = NOTHING.get(file.after.language, "null")
    gap, line = counterpart(file, first_line(test.node)), first_line(use.node)
    # TypeScript's compiler would have objected, if it is strict.
    is_handed_on = use.node.kind() in file.after.grammar.calls and not use.node.text().startswith(use.value)
    is_certain = test.form == "null" and not is_handed_on and file.after.language not in ("typescript", "tsx")
    return Hit(
        (gap if 0 <= line - gap <= _NEAR else line, line),
        title=f"`{use.value}` is used without the check for {nothing} that it had",
        explanation=f"The change removes `{excerpt(test.node.text().partition(chr(10))[0])}`, but `{use.value}` comes "
        f"from the same place as before. When it is {nothing}, `{excerpt(use.node.text())}` "
        + ("now gets it, and may fail." if is_handed_on else "fails."),
        fix=f"Restore the check, unless `{use.value}` can no longer be {nothing}.",
        severity="medium" if is_certain else "low",
    )


RULE = Rule(
    id="null-check-removed",
    kind="correctness/logic",
    severity="medium",
    about="""A test for null, nil or None is removed, and the code still reads through the value.

    It is left alone when the value comes from somewhere new, when its type changes, or when a new call may test it.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    in_components=True,
    fires=(
        Example(
            "Plan.java",
            "class Plan { void run(Job job) {\n if (job.getUrgent()) go();\n} }",
            before="class Plan { void run(Job job) {\n if (job.getUrgent() != null && job.getUrgent()) go();\n} }",
        ),
        Example(
            "tags.js",
            "function count(note) {\n  return Object.keys(note.tags);\n}",
            before="function count(note) {\n  return Object.keys(note.tags || {});\n}",
        ),
        Example(
            "owner.py",
            before="def city(order):\n    if order.address is None:\n        return ''\n    return order.address.city",
            after="def city(order):\n    return order.address.city",
        ),
        Example(
            "owner.go",
            before='package a\nfunc Name(u *User) string {\n\tif u == nil {\n\t\treturn ""\n\t}\n\treturn u.Name\n}',
            after="package a\nfunc Name(u *User) string {\n\treturn u.Name\n}",
        ),
        Example(
            "routes.js",
            before="app.get('/me', (req, res) => {\n  res.send(req.user?.name);\n});",
            after="app.get('/me', (req, res) => {\n  res.send(req.user.name);\n});",
        ),
        Example("owner.rb", before="def name\n  owner&.name\nend", after="def name\n  owner.name\nend"),
    ),
    near_misses=(
        Example(
            "tags.js",
            "function tag(post, given) {\n  post.tags = given ? [...post.tags, ...given] : post.tags;\n}",
            before="function tag(post, given) {\n  post.tags = given ?? post.tags;\n}",
        ),
        Example(
            "owner.py",
            before="def name(pk):\n    user = find(pk)\n    if user is None:\n        abort(404)\n    return user.name",
            after="def name(pk):\n    user = find_or_404(pk)\n    return user.name",
        ),
        Example(
            "owner.js",
            before="function name(user) {\n  if (!user) return;\n  return user.name;\n}",
            after="function name(user) {\n  return user?.name;\n}",
        ),
    ),
)
