from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import field, first_line, parts, span, text_of

_EXITS = (
    *("return_statement", "throw_statement", "raise_statement", "break_statement", "continue_statement"),
    *("return", "break", "next"),
)
_BLOCKS = (
    *("block", "statement_block", "statement_list", "switch_case", "switch_default", "expression_case"),
    *("default_case", "body_statement", "then", "else", "do", "block_body"),
)
# Hoisted, jumped to, or a part of the statement around the block.
_STILL_REACHED = (
    *("function_declaration", "generator_function_declaration", "labeled_statement", "empty_statement"),
    *("interface_declaration", "type_alias_declaration", "rescue", "ensure", "else", "heredoc_body", "ERROR"),
    *("break_statement", "pass_statement"),  # habits that mislead nobody
)
_FOR_THE_CHECKER = regex(r"return(?: (?:None|null|nil|undefined))?;?|assert False.*|continue;?")
_SKIP = regex(r"(?:raise|throw new) [\w.]*Skip")  # it is there to keep the rest from running
_BRANCHES = ("if_statement", "elif_clause", "if", "elsif")


def check(code: Code) -> Iterator[Hit]:
    for exit_ in code.nodes(*_EXITS):
        if (dead := _statements_after(exit_)) and not _SKIP.match(exit_.text()):
            word = exit_.text().split()[0].rstrip(";(")
            yield Hit(
                (first_line(dead[0]), span(dead[-1])[1]),
                title=f"The code after this `{word}` can never run",
                explanation=f"`{excerpt(dead[0].text())}` follows the `{word}` on line {first_line(exit_)}, so "
                "whatever it is there for doesn't happen.",
                fix=f"Move it above the `{word}` if it is needed, and otherwise delete it.",
                key=" ".join(dead[0].text().split()),
            )
    for branch in code.nodes("if_statement", "if"):
        yield from _repeated_conditions(branch)


def _statements_after(exit_: SgNode) -> list[SgNode]:
    block = exit_.parent()
    if not exit_.is_named() or not block or block.kind() not in _BLOCKS:
        return []
    dead = []
    for node in exit_.next_all():
        if node.is_named() and not node.kind().endswith("comment") and not node.text().startswith(('"', "'")):
            if node.kind() in _STILL_REACHED or node.text().startswith("yield"):
                break
            dead.append(node)
    if len(dead) == 1 and _FOR_THE_CHECKER.fullmatch(dead[0].text()):
        return []
    return [] if dead and block.find(kind="ERROR") else dead


def _repeated_conditions(first: SgNode) -> Iterator[Hit]:
    parent = first.parent()
    if not first.field("alternative") or (parent and parent.kind() in (*_BRANCHES, "else_clause")):
        return
    seen: dict[str, int] = {}
    pending = [first]
    while pending:
        branch = pending.pop(0)
        condition = branch.field("condition")
        text = " ".join(text_of(condition).split())
        if field(branch, "initializer") or any(sign in text for sign in (":=", " = ", "++", "--")):
            return  # the chain changes what it tests
        if condition and text in seen:
            yield Hit(
                condition,
                title=f"The branch for `{excerpt(text)}` can never run",
                explanation=f"Line {seen[text]} tests the same condition first and takes every such case.",
                fix="Correct this condition, or delete the branch.",
            )
        seen.setdefault(text, first_line(branch))
        for other in branch.field_children("alternative"):
            inner = parts(other)[:1] if other.kind() == "else_clause" else [other]
            pending += [node for node in inner if node.kind() in _BRANCHES]


RULE = Rule(
    id="unreachable-code",
    kind="architecture/dead_code",
    severity="medium",
    about="""Statements follow a `return`, `throw`, `break` or `continue`, or a branch repeats an earlier condition.

    They never run. Often they are a clean-up or a check that the author believes in. Hoisted functions and a `break`
    after a `return` are left alone.""",
    check=EachSide(check),
    languages=CODE,
    files="all",
    fires=(
        Example("files.py", "def read(file):\n    return file.read()\n    file.close()\n"),
        Example("cart.js", "function add(item) {\n  throw new Error('full');\n  log(item);\n}"),
        Example("main.go", "package main\n\nfunc run() int {\n\treturn 1\n\tcleanUp()\n}\n"),
        Example("cart.rb", "def add(item)\n  return item\n  save\nend\n"),
        Example("size.py", "if size > 9:\n    big()\nelif size > 5:\n    fair()\nelif size > 9:\n    huge()\n"),
        Example("size.ts", "if (size > 9) { big(); } else if (size > 9) { huge(); }"),
    ),
    near_misses=(
        Example("test_cart.py", "def test_add():\n    raise SkipTest('no stock')\n    assert add(1)\n"),
        Example("cart.js", "function add(item) {\n  throw new Error('full');\n  return null;\n}"),
        Example("cart.js", "function add(item) {\n  return check(item);\n  function check() {}\n}"),
        Example("cart.rb", "def add(item)\n  return if item.nil?\n  return save\nrescue Full\n  nil\nend\n"),
        Example("files.py", "def nothing():\n    return\n    yield\n"),
    ),
)
