import re
from collections.abc import Iterator

from prparty.search.analysis.names.callers import CONSTRUCTORS, calls_of
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.calls import Call
from prparty.syntax.functions import Function, Parameter
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, span

_PLAIN_DECORATORS = ("@staticmethod", "@classmethod")
_MOST_FUNCTIONS = 25


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or file.is_deleted:
        return
    resigned = [(old, new) for old, new in file.edited_functions if _shape(old) != _shape(new)]
    for old, new in resigned[:_MOST_FUNCTIONS]:
        if not _has_one_plain_signature(file, new):
            continue
        for document, call in calls_of(file, new):
            if _is_spread(call) or _misfit(call, old):
                continue
            caller = file.change.files.get(document.path)
            was_edited = caller is not None and caller.after.is_changed(call.node)
            if problem := _misfit(call, new) or ("" if was_edited else _shift(call, old, new)):
                name = new.owner if new.name in CONSTRUCTORS else new.name
                first, last = span(call.node)
                yield Hit(
                    (first, min(last, first + 5)),
                    title=f"A call to `{name}` no longer fits its parameters",
                    explanation=f"The change makes `{name}` take ({', '.join(p.name for p in _parameters(new))}), "
                    f"at {file.path}:{new.span[0]}. This call {problem}.",
                    fix=f"Update this call, or keep `{name}` compatible with its old callers.",
                    path=document.path,
                )


def _parameters(function: Function) -> list[Parameter]:
    """Those that a caller gives."""
    is_static = any(decorator.text() == "@staticmethod" for decorator in function.decorators)
    is_bound = function.grammar.parser == "python" and function.owner and not is_static
    given = function.parameters[1:] if is_bound else function.parameters
    return [parameter for parameter in given if parameter.name != "this" and parameter.node.kind() != "block_parameter"]


def _shape(function: Function) -> list[tuple[str, bool, bool]]:
    return [(parameter.name, parameter.optional, parameter.keyword_only) for parameter in function.parameters]


def _has_one_plain_signature(file: FileChange, function: Function) -> bool:
    """An overload, a wrapping decorator or a base class may take the call instead."""
    grammar, document = function.grammar, file.after.document
    if enclosing(function.node, grammar.functions + grammar.closures):
        return False
    if not function.owner and enclosing(function.node, ("object", "arguments")):
        return False
    if grammar.parser == "python" and any(item.text() not in _PLAIN_DECORATORS for item in function.decorators):
        return False
    holder = enclosing(function.node, grammar.classes)
    if grammar.parser == "java" and holder and holder.field("superclass") and function.name != function.owner:
        return False
    if any(node.text().find(f"{function.name}(") >= 0 for node in document.nodes("function_signature")):
        return False
    return sum(other.qualified_name == function.qualified_name for other in document.functions) == 1


def _is_spread(call: Call) -> bool:
    if call.grammar.parser == "go" and len(call.arguments) == 1 and call.arguments[0].kind() == "call_expression":
        return True  # it may give several values
    return any(
        argument.text().startswith(("...", "*", "&")) and call.grammar.parser != "go" for argument in call.arguments
    )


def _misfit(call: Call, function: Function) -> str:
    language, parameters = function.grammar.parser, _parameters(function)
    positional = [parameter for parameter in parameters if not parameter.keyword_only and not parameter.variadic]
    count, keywords = len(call.arguments), set(call.keywords)
    if language == "ruby" and keywords and not any(parameter.keyword_only for parameter in parameters):
        count, keywords = count + 1, set()  # they arrive as one hash
    takes_more = any(parameter.variadic and not parameter.keyword_only for parameter in parameters)
    if count > len(positional) and not takes_more and language != "javascript":
        return f"passes {count} by position, where it takes {len(positional)}"
    unknown = sorted(keywords - {parameter.name for parameter in parameters})
    if unknown and not any(parameter.variadic and parameter.keyword_only for parameter in parameters):
        return f"passes `{unknown[0]}`, which it no longer takes"
    given = keywords | {parameter.name for parameter in positional[:count]}
    missing = [parameter for parameter in parameters if not parameter.optional and parameter.name not in given]
    if language == "javascript":
        missing = [parameter for parameter in missing if _is_needed(parameter, function)]
    return f"leaves out `{missing[0].name}`" if missing else ""


def _is_needed(parameter: Parameter, function: Function) -> bool:
    """JavaScript lets any argument be left out. One that the body never tests, and reads or computes with, is not."""
    name, body = re.escape(parameter.name), function.body.text() if function.body else ""
    is_tested = re.search(rf"(?:if \(|!|typeof |&& |\|\| ){name}\b|\b{name} ?(?:\?|\|\||&&|[=!]=)", body)
    is_used = re.search(rf"\b{name}(?:[.\[(]| [-+*/] )|[-+*/] {name}\b", body)
    return parameter.name.startswith("{") or bool(is_used and not is_tested)


def _shift(call: Call, old: Function, new: Function) -> str:
    before, after = ([p.name for p in _parameters(function) if not p.keyword_only] for function in (old, new))
    for was, now in zip(before[: len(call.arguments)], after, strict=False):
        if was != now and (was in after or now in before) and "_" not in (was, now):
            return f"still passes `{was}` in the place that is now `{now}`"
    return ""


_PRICES = "def total(items):\n    return sum(items)\n"
_WITH_TAX = "def total(items, tax):\n    return sum(items) * tax\n"

RULE = Rule(
    id="broken-caller",
    kind="correctness/contract",
    severity="high",
    about="""A function's parameters change, and a call still has the old form.

    The call fails, or its arguments land in the wrong parameters, in a file that the author may never have opened.
    Only calls that surely mean this function count: through an import, within its package or on its own class.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    fires=(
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
