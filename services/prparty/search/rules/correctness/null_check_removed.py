import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.nullness import NOTHING, Test, Use, handed_on, null_tests, uses
from prparty.search.analysis.control.paths import is_conditional, statement_of, statements
from prparty.search.analysis.edits.counterparts import counterpart, edited_scopes, hunk_at
from prparty.search.analysis.edits.hunks import added_code, sides_of
from prparty.search.analysis.edits.removals import edit_at, has_moved, is_bare_removal, squeezed
from prparty.search.analysis.names.origins import names_in
from prparty.search.analysis.text.wording import excerpt, identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.calls import as_call, assignment
from prparty.syntax.document import Document
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import contains, field, first_line, offset, parts, span, text_of, unwrap

_OPTIONAL = regex(r"(\w+)(?:\?:|:.{0,80}\| (?:null|undefined|None)| = .{0,200}null=True| +\*\w)")
_TYPE_TEST = regex(r"^(?:isinstance|Array\.isArray)\(| instanceof |\.(?:is_a|respond_to)\?")
_TYPED = ("typescript", "tsx")
_NEAR = 8
# Calls that take an absent value as well as any other.
_TAKES_ANYTHING = regex(
    r"(?i)^(?:len|cap|append|str|string|boolean|number|isinstance|set\w*|put|add|push)$|print|log|format"
)
_MADE_ON_THE_SPOT = regex(r"&\w|new[ (]|make\(|\[|\{|[\"'`\d]|[A-Z][\w:]*\.new\b")
_LEAVES = regex(r"\b(?:return|continue|break|raise|throw|next|panic|abort|exit|Exit|Fatal\w*)\b")
_MAY_MISS = regex(r"(?i)find|get|first|last|match|exec|query|pop|shift|parse|closest|lookup|^use|^at$")
_LOOKUP = regex(r"(?i)^(?:find|first|last|match|exec$|search|query_?selector|getElement|closest|lookup|pop$|shift$)")
_NULLABLE = (
    r"\b{0}(?:\?:|: Optional\[|:[^,=\n]{{0,80}}\| (?:null|undefined|None)\b| ?= ?(?:null|None|nil)\b)"
    r"|@Nullable [\w<>. ]{{1,80}} {0}\b|\b{0}\b.{{0,200}}(?:null=True|optional: true)|\n\t{0} +\*\w"
)
_ASKS_IF_ABSENT = regex(r"^(?:not |!(?!!))|(?: is|[^!]==) (?:None|null|nil|undefined)$")
_MOST_TESTS = 12  # a function that loses more is being rewritten


def check(file: FileChange) -> Iterator[Hit]:
    reported: set[int] = set()
    for old, new in reversed(file.shared(edited_scopes)):
        if not file.before.is_changed(old.node):
            continue
        tests = [test for test in null_tests(old.node, file.before.document) if file.before.is_changed(test.node)]
        for test, use in _left_unguarded(tests, old, new, file) if tests else ():
            if offset(use.node) not in reported and _is_still_needed(test, use, old, file):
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
    edit = edit_at(file, first_line(tests[0].node))
    is_only_loss = edit is not None and not edit.gained and len(edit.dropped) <= 1
    given = [use for use in handed_on(new.node, after) if _may_fail(use, after)] if is_only_loss else []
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
        was_said = identifiers_in(sides_of(file, hunk_at(file, first_line(test.node)))[0])
        says_no_more = before.language == "java" or identifiers_in(use.node.text()) <= was_said
        is_unwrapped = is_in_place and says_no_more and (test.node.kind() in before.grammar.calls or had_fallback)
        stays = is_unwrapped or "".join(use.node.text().split()) in old_text
        was, now = _sources(use.value, old, before), _sources(use.value, new, after)
        if stays and now == was and not _is_vetted(use, new, file):
            yield test, use


def _may_fail(use: Use, document: Document) -> bool:
    call = as_call(use.node, document.grammar)
    return call is not None and not _TAKES_ANYTHING.search(call.name)


def _is_still_needed(test: Test, use: Use, old: Function, file: FileChange) -> bool:
    """The value could be absent before, and nothing in the change says that it can't be now."""
    before, line = file.before.document, first_line(test.node)
    if _TYPE_TEST.search(test.node.text()):
        return False  # such a test goes when its author has settled the type
    values = _assigned(use.value, old, before)
    if not _may_be_absent(test, use, values, before):
        return False
    if _is_always_made(values, before) or use.value in identifiers_in(text_of(old.node.field("receiver"))):
        return False
    if before.language == "go" and any(form.format(use.value) in old.node.text() for form in ("len({})", "range {} ")):
        return False  # a nil slice or map is just an empty one
    if not _protected(test, use, file) or _is_typed(values, before):
        return False
    if _was_idle(test, old, before) or (test.form != "chain" and has_moved(file, line)):
        return False
    # Whoever else edits typed code has the compiler's word that the test is needless.
    if before.language in _TYPED and (edit := edit_at(file, line)) and edit.growth:
        return False
    root = use.value.partition(".")[0]
    if before.language == "ruby" and use.value.istitle():
        return False  # a class
    producers = {call.name for value in _assigned(root, old, before) if (call := as_call(value, before.grammar))}
    if root in (parameter.name for parameter in old.parameters) and _is_called_anew(old, file):
        return False
    branch = test.node if test.form == "chain" else statement_of(test.node)
    return is_bare_removal(file, line, branch.text(), relies_on=producers)


def _may_be_absent(test: Test, use: Use, values: list[SgNode], document: Document) -> bool:
    """Most tests that go were never needed, so something besides the test's presence must show that this one was."""
    statement = statement_of(test.node)
    asks = test.form == "null" and (_ASKS_IF_ABSENT.search(test.node.text()) or test.node.text().endswith(".nil?"))
    if asks and statement.kind().startswith("if") and _LEAVES.search(statement.text()):
        return True
    # Java can test only a boxed value both ways, and has `Objects.equals` for nothing but null.
    if document.language == "java" and (use.node.text() == use.value or test.node.text().startswith("Objects.")):
        return True
    inline = [call for call in document.calls(within=test.node) if call.node.text() == test.value]
    calls = filter(None, (*inline, *(as_call(value, document.grammar) for value in values)))
    if any(_LOOKUP.match(call.name) or (call.name == "get" and len(call.arguments) == 1) for call in calls):
        return True
    return re.search(_NULLABLE.format(re.escape(test.value.rpartition(".")[2])), document.text) is not None


def _protected(test: Test, use: Use, file: FileChange) -> bool:
    """An `if` protects what follows it only by leaving, or by giving the value."""
    statement = statement_of(test.node)
    if statement.kind() not in ("if_statement", "if"):
        return True
    is_walked = use.node.text() == use.value or use.node.kind() == "comparison_operator"
    if file.language == "python" and test.form == "truth" and is_walked:
        return False  # it asked whether the collection was empty
    if [node.text().partition("(")[0] for node in statements(statement.field("consequence"))] == ["panic"]:
        return False  # it fails either way
    if _ASKS_IF_ABSENT.search(test.node.text()) and use.node.text() in text_of(statement.field("consequence")):
        return any(word in text_of(statement.field("condition")) for word in ("||", " or ", "!(", "not ("))
    text, (_, last) = statement.text(), span(statement)
    if _LEAVES.search(text) or re.search(rf"{re.escape(use.value)} (?:\|\||\?\?)?= ", text):
        return not _is_set_anew(use.value, file)
    is_after = file.after.line_map.follow(first_line(use.node)) > last and not file.after.is_changed(use.node)
    return not is_after and not _is_set_anew(use.value, file)


def _is_set_anew(value: str, file: FileChange) -> bool:
    """A field that the change assigns may now always be there."""
    setting = f".{value.rpartition('.')[2]} = "
    return (
        "." in value
        and setting not in file.removed_text
        and any(setting in line for line in file.change.shared(added_code))
    )


def _is_typed(values: list[SgNode], document: Document) -> bool:
    """In TypeScript a call's result has a declared type, and a linter asks for needless tests of it to go."""
    calls = [as_call(value, document.grammar) for value in values]
    return (
        document.language in _TYPED and bool(calls) and all(call and not _MAY_MISS.search(call.name) for call in calls)
    )


def _is_always_made(values: list[SgNode], document: Document) -> bool:
    """A name is declared ahead of a `try` for its scope's sake, and not because it may stay empty."""
    made = [value for value in values if _MADE_ON_THE_SPOT.match(value.text())]
    rest = [value for value in values if not _MADE_ON_THE_SPOT.match(value.text())]
    are_declarations = all(
        value.kind() in document.grammar.assignments and text_of(statement_of(value).next()).startswith("try")
        for value in rest
    )
    return bool(made) and are_declarations


def _assigned(value: str, function: Function, document: Document) -> list[SgNode]:
    """What the function assigns to it. A bare declaration stands for itself."""
    found = map(assignment, document.nodes(*document.grammar.assignments, within=function.node))
    return [
        unwrap(values[0], document.grammar) if values else node
        for node, targets, values in found
        if any(value in map(text_of, (target, *_unpacked(target))) for target in targets)
    ]


def _unpacked(target: SgNode) -> list[SgNode]:
    return parts(target) if target.kind().endswith("pattern") else []


def _was_idle(test: Test, function: Function, document: Document) -> bool:
    """Whether an absent value would have failed before it reached the test."""
    earlier = [other for other in null_tests(function.node, document) if other.value == test.value]
    start = min(offset(statement_of(other.node)) for other in (test, *earlier))
    if any(offset(value) < start for value in _assigned(test.value, function, document)[1:]):
        return False
    return any(
        use.value == test.value
        and offset(use.node) < start
        and contains(statement_of(use.node).parent() or use.node, test.node)
        and not is_conditional(use.node, statement_of(use.node).parent() or use.node, document.grammar)
        for use in uses(function.node, document)
    )


def _is_called_anew(function: Function, file: FileChange) -> bool:
    """A caller that the change edits may have taken the test over."""
    call = re.compile(rf"\b{re.escape(function.name)}\(|<{re.escape(function.name)}\b")
    return bool(function.name) and any(map(call.search, file.change.shared(added_code)))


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
    for loop in document.nodes(*document.grammar.loops, "range_clause", within=function.node):
        if root in identifiers_in(text_of(field(loop, "left", "name", "pattern"))):
            given.add(squeezed(text_of(field(loop, "right", "value"))))
    for node, targets, values in map(assignment, document.nodes(*document.grammar.assignments, within=function.node)):
        if values and root in names_in(values[0], document) and not as_call(values[0], document.grammar):
            continue  # it only refines the value
        if any(target.text() == value or root in names_in(target, document) - {"self"} for target in targets):
            call = as_call(next(iter(values), None), document.grammar)
            given.add(
                f"{call.callee}/{len(call.arguments) + len(call.keywords)}" if call else "".join(node.text().split())
            )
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
    use_text = "this line" if use.node.text() == use.value else f"`{excerpt(use.node.text())}`"
    is_handed_on = use.node.kind() in file.after.grammar.calls and not use.node.text().startswith(use.value)
    # TypeScript's compiler would have objected, if it is strict.
    is_certain = test.form == "null" and not is_handed_on and file.after.language not in _TYPED
    return Hit(
        (gap if 0 <= line - gap <= _NEAR else line, line),
        title=f"`{excerpt(use.value)}` is no longer checked for {nothing}",
        explanation=f"The check is gone, but `{excerpt(use.value)}` comes from the same place as before. When it is "
        f"{nothing}, " + (f"it is passed on in {use_text}." if is_handed_on else f"{use_text} fails."),
        fix=f"Restore the check, unless `{use.value}` can no longer be {nothing}.",
        severity="medium" if is_certain else "low",
    )


_METHOD = "package a\nfunc (s *Shop) Name() string {{\n{}\treturn s.name\n}}"
_PARSED = "function f(s) {{\n let rule;\n try {{ rule = new Rule(); }} catch {{ return; }}\n {}rule.test(s);\n}}"
_WALK = "def run(jobs):\n{}    for job in jobs:\n        job.go()"
_PAGE = "async function more() {{\n  const page = await api.load();\n  return {}page.rows;\n}}"
_FILL = "def fill(box):\n    if {}box.is_open:\n        box.items.add(1)"
_OPENED = "package a\nfunc All(db *DB) {{\n{}\tdb.Query()\n}}"
_FIRST = "function top(rows) {{\n  if ({}) return;\n  return rows[0];\n}}"
_NAME = "def clean(form):\n    name = form.get('name'{})\n    return name.strip(){}"
_ROWS = "class A {{ void run(Cart cart) {{\n if ({}cart.getRows().isEmpty()) go();\n}} }}"
_SIZED = "package a\nfunc Any(tags []string) bool {{\n\treturn {}len(tags) > 0 && valid(tags)\n}}"

RULE = Rule(
    id="null-check-removed",
    kind="correctness/logic",
    severity="medium",
    about="""A test for null, nil or None is removed, and the code still reads through the value.

    The value must come from a lookup that can miss, be declared optional, or have been compared with null to leave
    early. It is left alone when the function changes in other ways, when the value is made on the spot or was read
    before the test, and when the change edits what gives the value: its source, its type or the caller. So is a test
    of its type.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    in_components=True,
    fires=(
        Example("a.rb", "def go(job)\n  job.run\nend", before="def go(job)\n  return if job.nil?\n  job.run\nend"),
        Example(
            "Plan.java",
            "class Plan { void run(Job job) {\n if (job.getUrgent()) go();\n} }",
            before="class Plan { void run(Job job) {\n if (job.getUrgent() != null && job.getUrgent()) go();\n} }",
        ),
        Example(
            "tags.js",
            "function count(tags = null) {\n  return Object.keys(tags);\n}",
            before="function count(tags = null) {\n  return Object.keys(tags || {});\n}",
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
            before="app.get('/me', (req, res) => {\n  res.send(users.get(req.id)?.name);\n});",
            after="app.get('/me', (req, res) => {\n  res.send(users.get(req.id).name);\n});",
        ),
        Example("owner.rb", "def name\n  owners.first.name\nend", before="def name\n  owners.first&.name\nend"),
    ),
    near_misses=(
        Example(
            "a.js", "function city(shop) {\n  return shop.city;\n}", "function city(shop) {\n  return shop?.city;\n}"
        ),
        Example("A.java", _ROWS.format(""), before=_ROWS.format("cart.getRows() != null && ")),
        Example("mail.rb", "def copy\n  Setting.sender\nend", before="def copy\n  Setting&.sender\nend"),
        Example("a.js", _FIRST.format("!rows?.[0]"), before=_FIRST.format("!rows || !rows[0]")),
        Example("a.py", _NAME.format(", ''", ""), before=_NAME.format("", " if name else ''")),
        Example("a.go", _OPENED.format(""), before=_OPENED.format('\tif db == nil {\n\t\tpanic("shut")\n\t}\n')),
        Example("a.py", _FILL.format(""), before=_FILL.format("not box.items and ")),
        Example(
            "a.ts",
            "function sum(a: Cart, b: Cart) {\n  return a.rows.length + b.rows.length;\n}",
            before="function sum(a: Cart, b: Cart) {\n  return a.rows?.length;\n}",
        ),
        Example("a.py", _WALK.format(""), before=_WALK.format("    if not jobs:\n        return\n")),
        Example("a.py", _WALK.format(""), before=_WALK.format("    if jobs:\n        print('busy')\n")),
        Example("a.ts", _PAGE.format(""), before=_PAGE.format("page && ")),
        Example("a.rb", "def stamp\n  clock.now.iso8601\nend", before="def stamp\n  clock.now.to_i\nend"),
        Example("a.go", _METHOD.format(""), before=_METHOD.format('\tif s == nil {\n\t\treturn ""\n\t}\n')),
        Example("a.js", _PARSED.format(""), before=_PARSED.format("rule && ")),
        Example("a.go", _SIZED.format(""), before=_SIZED.format("tags != nil && ")),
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
