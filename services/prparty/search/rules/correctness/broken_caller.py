from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.changes import Span
from prparty.search.analysis.control.nullness import null_tests, uses
from prparty.search.analysis.control.paths import is_conditional
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.names.callees import Callee, callee_of
from prparty.search.analysis.names.callers import CONSTRUCTORS, calls_of, is_local
from prparty.search.analysis.text.wording import excerpt, listed, stems_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call
from prparty.syntax.document import Document
from prparty.syntax.functions import Function, Parameter, decorators_of
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import enclosing, first_line, parts, span, text_of

_PLAIN_DECORATORS = ("@staticmethod", "@classmethod")
_MOST_FUNCTIONS = 25
_LONGEST_CALL = 15  # lines


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or file.is_deleted:
        return
    yield from _calls_made_wrong(file)
    resigned = [(old, new) for old, new in file.edited_functions if _shape(old) != _shape(new)]
    for old, new in resigned[:_MOST_FUNCTIONS]:
        broken = list(_broken_calls(file, old, new)) if _has_one_plain_signature(file.after.document, new) else []
        if not broken:
            continue
        # One edit is one fault, however many calls it breaks.
        (path, (first, last), problem), *others = sorted(broken, key=lambda each: is_test_path(each[0]))
        name = new.owner if new.name in CONSTRUCTORS else new.name
        taken = excerpt(", ".join(parameter.name for parameter in _parameters(new)), 120)
        places = listed([f"{other}:{lines[0]}" for other, lines, _ in others])
        yield Hit(
            (first, min(last, first + 5)),
            title=f"A call to `{name}` no longer fits its parameters",
            explanation=f"The change makes `{name}` take ({taken}), at {file.path}:{new.span[0]}. This call {problem}."
            + (f" The old form also stays at {places}." if others else ""),
            fix=f"Update each call, or keep `{name}` compatible with its old callers.",
            path=path,
        )


def _calls_made_wrong(file: FileChange) -> Iterator[Hit]:
    """Edited calls to a function that the change leaves alone, in a language where nothing else would tell."""
    code = file.after
    edits = list(small_edits(file))[:_MOST_FUNCTIONS] if code.language in ("python", "javascript", "ruby") else []
    lines = {start + index for start, _, text in edits for index in range(text.count("\n") + 1)}
    for call in code.calls if lines else ():
        first, last = span(call.node)
        if last - first > _LONGEST_CALL or lines.isdisjoint(range(first, last + 1)) or _is_spread(call):
            continue
        was = [old for old in file.before.calls_to(call.name) if old.callee == call.callee]
        # Finding the function may take a parse, so only a call whose form is new is followed.
        is_reshaped = bool(was) and _form(call) not in map(_form, was) and not call.is_construction
        if not is_reshaped or (callee := callee_of(call, code)) is None or not _is_settled(callee, call, code):
            continue
        function, document = callee
        if (problem := _misfit(call, function, document)) and not any(_misfit(old, function, document) for old in was):
            yield Hit(
                (first, last),
                title=f"The call to `{call.name}` doesn't fit its parameters",
                explanation=f"`{call.name}` is defined at {document.path}:{function.span[0]}. This call {problem}.",
                fix="Correct the arguments.",
            )


def _form(call: Call) -> tuple[int, set[str]]:
    return len(call.arguments), set(call.keywords)


def _is_settled(callee: Callee, call: Call, code: Code) -> bool:
    """Whether the call surely means this function, whose heading the change leaves alone."""
    function, document = callee
    home = code.file.change.files.get(document.path)
    if home and home.after.line_map.is_changed(function.span[0], first_line(function.body or function.node)):
        return False
    if function.owner and not (text_of(call.receiver) in ("", "self", "this") and document is code.document):
        return False
    is_hidden = call.chain[0] != "self" and is_local(code.document, call.node, call.chain[0])
    return not is_hidden and _has_one_plain_signature(document, function)


def _broken_calls(file: FileChange, old: Function, new: Function) -> Iterator[tuple[str, Span, str]]:
    for document, call in calls_of(file, new):
        if _is_spread(call) or _misfit(call, old, file.before.document):
            continue
        caller = file.change.files.get(document.path)
        was_edited = caller is not None and caller.after.is_changed(call.node)
        if problem := _misfit(call, new, file.after.document) or ("" if was_edited else _shift(call, old, new)):
            yield document.path, span(call.node), problem


def _parameters(function: Function) -> list[Parameter]:
    """Those that a caller gives."""
    is_static = any(decorator.text() == "@staticmethod" for decorator in function.decorators)
    is_bound = function.grammar.parser == "python" and function.owner and not is_static
    given = function.parameters[1:] if is_bound else function.parameters
    return [parameter for parameter in given if parameter.name != "this" and parameter.node.kind() != "block_parameter"]


def _shape(function: Function) -> list[tuple[str, bool, bool]]:
    return [(parameter.name, parameter.optional, parameter.keyword_only) for parameter in function.parameters]


def _has_one_plain_signature(document: Document, function: Function) -> bool:
    """An overload, a wrapping decorator or a base class may take the call instead."""
    grammar = function.grammar
    if enclosing(function.node, grammar.functions + grammar.closures):
        return False
    if not function.owner and enclosing(function.node, ("object", "arguments")):
        return False
    if (holder := function.node.parent()) and function.node.kind() == "arrow_function" and holder.field("type"):
        return False  # its declared type says what a caller must give
    if grammar.parser == "python" and any(item.text() not in _PLAIN_DECORATORS for item in function.decorators):
        return False
    holder = enclosing(function.node, grammar.classes)
    if holder and (holder.kind() == "singleton_class" or _may_add_signatures(holder, function)):
        return False
    if f"\n{function.name} = " in document.text and grammar.parser == "python":
        return False
    if any(node.text().find(f"{function.name}(") >= 0 for node in document.nodes("function_signature")):
        return False
    return sum(other.qualified_name == function.qualified_name for other in document.functions) == 1


def _may_add_signatures(holder: SgNode, function: Function) -> bool:
    language = function.grammar.parser
    if language == "java" and function.name == function.owner:
        return holder.kind() != "class_declaration" or any("Args" in node.text() for node in decorators_of(holder))
    if language == "java":
        return any(part.kind() in ("superclass", "extends_interfaces") for part in parts(holder))
    is_wrapped = language == "python" and bool(decorators_of(holder))
    return function.name in CONSTRUCTORS and (is_wrapped or "def self.new" in holder.text())


def _is_spread(call: Call) -> bool:
    if call.grammar.parser == "go" and len(call.arguments) == 1 and call.arguments[0].kind() == "call_expression":
        return True  # it may give several values
    return any(
        argument.text().startswith(("...", "*", "&")) and call.grammar.parser != "go" for argument in call.arguments
    )


def _misfit(call: Call, function: Function, document: Document) -> str:
    # No compiler counts the arguments if either file is plain JavaScript.
    language = "javascript" if call.grammar.parser == "javascript" else function.grammar.parser
    parameters = _parameters(function)
    positional = [parameter for parameter in parameters if not parameter.keyword_only and not parameter.variadic]
    count, keywords = len(call.arguments), set(call.keywords)
    if language == "ruby" and keywords and not any(parameter.keyword_only for parameter in parameters):
        count, keywords = count + 1, set()  # they arrive as one hash
    takes_more = any(parameter.variadic and not parameter.keyword_only for parameter in parameters)
    if count > len(positional) and not takes_more and language != "javascript":
        return f"passes {count} by position, where it takes {len(positional)}"
    unknown = sorted(keywords - {parameter.name for parameter in parameters})
    if unknown and not any(parameter.variadic and parameter.keyword_only for parameter in parameters):
        return f"passes `{unknown[0]}`, which it doesn't take"
    given = keywords | {parameter.name for parameter in positional[:count]}
    missing = [parameter for parameter in parameters if not parameter.optional and parameter.name not in given]
    if language == "javascript":
        missing = [parameter for parameter in missing if _is_needed(parameter, function, document)]
    return f"leaves out `{missing[0].name}`" if missing else ""


def _is_needed(parameter: Parameter, function: Function, document: Document) -> bool:
    """JavaScript lets any argument be left out. One that the body always reads through, and never tests, is needed."""
    name, body = parameter.name, function.body
    if name.startswith(("{", "[")) or body is None:
        return True
    if (
        any(test.value == name for test in null_tests(body, document))
        or f"typeof {name}" in body.text()
        or f"{name} = " in body.text()
    ):
        return False
    reads = [use.node for use in uses(body, document) if use.value == name]
    reads += [call.node for call in document.calls(within=body) if call.callee == name]
    reads += [node for node in document.nodes("binary_expression", within=body) if _computes_with(name, node)]
    return any(not is_conditional(node, body, function.grammar) for node in reads)


def _computes_with(name: str, operation: SgNode) -> bool:
    return text_of(operation.field("operator")) in ("+", "-", "*", "/") and name in map(text_of, parts(operation))


def _shift(call: Call, old: Function, new: Function) -> str:
    before, after = ([p.name for p in _parameters(function) if not p.keyword_only] for function in (old, new))
    for argument, was, now in zip(call.arguments, before, after, strict=False):
        is_moved = was != now and (was in after or now in before) and "_" not in (was, now)
        # The edit may have brought the parameters into line with their callers.
        if is_moved and stems_in(argument.text()).isdisjoint(stems_in(now) - stems_in(was)):
            return f"still passes `{was}` in the place that is now `{now}`"
    return ""


_PRICES = "def total(items):\n    return sum(items)\n"
_WITH_TAX = "def total(items, tax):\n    return sum(items) * tax\n"

RULE = Rule(
    id="broken-caller",
    kind="correctness/contract",
    severity="high",
    about="""A function's parameters change, and a call still has the old form, or an edited call doesn't fit.

    The call fails, or its arguments land in the wrong parameters, in a file that the author may never have opened.
    Only calls that surely mean this function count: through an import, within its package or on its own class.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    fires=(
        Example(
            "cart.py",
            "from prices import total\n\ntotal([1])\n",
            "from prices import total\n\ntotal([1], 2)\n",
            {"prices.py": _WITH_TAX},
        ),
        Example(
            "src/log.js",
            "export function log(text, sink) { sink.write(text); }",
            "export function log(text) { write(text); }",
            {"src/app.js": "import { log } from './log';\nlog('ready');"},
        ),
        Example("prices.py", _WITH_TAX, _PRICES, {"cart.py": "from prices import total\n\nprint(total([1]))\n"}),
        Example("shop/prices.py", _WITH_TAX, _PRICES, {"shop/cart.py": "from . import prices\n\nprices.total([1])\n"}),
        Example(
            "src/mail.ts",
            "export function send(subject: string, to: string) { post(to, subject); }",
            "export function send(to: string, subject: string) { post(to, subject); }",
            {"src/signup.ts": "import { send as mail } from './mail';\nmail(user.email, 'Welcome');"},
        ),
        Example(
            "store/users.go",
            "package store\n\nfunc Find(tenant string, id int) {}\n",
            "package store\n\nfunc Find(id int) {}\n",
            {
                "go.mod": "module shop\n",
                "main.go": 'package main\n\nimport "shop/store"\n\nfunc main() { store.Find(1) }\n',
            },
        ),
        Example(
            "shop/Invoice.java",
            "class Invoice {\n  Invoice(int id, String currency) {}\n}",
            "class Invoice {\n  Invoice(int id) {}\n}",
            {"shop/Till.java": "class Till {\n  Object open() { return new Invoice(1); }\n}"},
        ),
        Example(
            "app/models/invoice.rb",
            "class Invoice\n  def self.issue(order, currency:)\n  end\nend\n",
            "class Invoice\n  def self.issue(order)\n  end\nend\n",
            {"app/jobs/billing_job.rb": "Invoice.issue(order)\n"},
        ),
    ),
    near_misses=(
        Example(
            "bus.ts",
            "const emit: Emit = (name, data) => {};\nemit('done');",
            before="const emit: Emit = (name) => {};\nemit('done');",
        ),
        Example(
            "src/log.js",
            "export function log(text, loud, sink) { if (loud) sink.write(text); }",
            "export function log(text) { write(text); }",
            {"src/app.js": "import { log } from './log';\nlog('ready');"},
        ),
        Example(
            "box.py",
            "def area(width, height):\n    pass\n",
            "def area(height, width):\n    pass\n",
            {"page.py": "from box import area\n\narea(page.width, page.height)\n"},
        ),
        Example(
            "shop/Invoice.java",
            "@AllArgsConstructor\nclass Invoice {\n  int id;\n  Invoice() {}\n}",
            "class Invoice {\n  int id;\n  Invoice(int id) {}\n}",
            {"shop/Till.java": "class Till {\n  Object open() { return new Invoice(1); }\n}"},
        ),
        Example(
            "prices.py",
            _WITH_TAX,
            _PRICES,
            {"cart.py": "from prices import total\n\ndef show(ways):\n    for total in ways:\n        total([1])\n"},
        ),
        Example(
            "prices.py",
            "def total(items, tax=1):\n    return sum(items) * tax\n",
            _PRICES,
            {"cart.py": "from prices import total\n\nprint(total([1]))\n"},
        ),
        Example("prices.py", _WITH_TAX, _PRICES, {"cart.py": "from votes import total\n\nprint(total([1]))\n"}),
        Example(
            "src/log.js",
            "export function log(text, options) { if (options) { write(options.file); } }",
            "export function log(text) { write(text); }",
            {"src/app.js": "import { log } from './log';\nlog('ready');"},
        ),
    ),
)
