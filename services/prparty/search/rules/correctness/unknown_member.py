from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import name_counts
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import member
from prparty.syntax.functions import decorators_of
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, parts, text_of

# With one of these, a class can have members that its text doesn't show.
_OPEN_ENDED = regex(
    r"setattr\(|__getattr|__dict__|vars\(self|(?<!bind)\(this[,)]|this\[|\.prototype\b|new Proxy|(?i:mixin)"
    r"|NotImplementedError"
)


def check(code: Code) -> Iterator[Hit]:
    own = "self" if code.language == "python" else "this"
    wanted: dict[str, list[SgNode]] = {}
    for node in code.nodes(*code.grammar.members):
        # Reading an absent member is harmless in JavaScript until the value is called or read through.
        if node.text().startswith(f"{own}.") and (own == "self" or text_of(node.next())[:1] in (".", "(", "[")):
            owner, name = member(node, code.grammar)
            if text_of(owner) == own and not name.startswith("__") and text_of(node.next()) not in ("=", ":", ","):
                wanted.setdefault(name, []).append(node)
    for name, nodes in wanted.items():
        if code.shared(name_counts)[name] == len(nodes) and _is_on_closed_class(nodes[0], code):
            yield Hit(
                nodes[0],
                title=f"`{own}.{name}` doesn't exist",
                explanation=f"The class has no parent, and nothing in its file defines `{name}`, so this line fails.",
                fix=f"Define `{name}`, or correct the name.",
                key=name,
            )


def _stands_alone(holder: SgNode) -> bool:
    parents = [part.text() for part in parts(holder) if part.kind() in ("argument_list", "class_heritage")]
    return all(text in ("()", "(object)") or text.startswith("implements") for text in parents)


def _is_on_closed_class(node: SgNode, code: Code) -> bool:
    """One that makes its own instances' members. A class with no constructor is often meant to be mixed in."""
    holder = enclosing(node, code.grammar.classes)
    method = next((each for each in code.document.functions_around(node) if each.node.kind() != "arrow_function"), None)
    if holder is None or method is None or not _stands_alone(holder) or _OPEN_ENDED.search(code.document.text):
        return False
    is_method = method.declaration.parent() == holder.field("body")
    is_base = text_of(holder.field("name")).startswith(("Base", "Abstract")) or holder.kind().startswith("abstract")
    constructs = "def __init__(" in holder.text() or "constructor(" in holder.text()
    is_wrapped = code.language == "python" and bool(decorators_of(holder))
    if not (is_method and constructs) or is_base or is_wrapped:
        return False
    set_outside = f".{member(node, code.grammar)[1]} = "
    return all(set_outside not in file.source.after for file in code.file.change.files.values())


_CART = "class Cart{} {{\n  constructor() {{ this.items = []; }}\n  size() {{ return this.{}.length; }}\n}}"

RULE = Rule(
    id="unknown-member",
    kind="correctness/undefined",
    severity="medium",
    about="""A method uses a field or a method that its class doesn't have.

    Only a class with a constructor and no parent counts, and only a name that its file spells nowhere else.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"python"},
    triggers=("this.", "self."),
    whole_files=True,
    fires=(
        Example("cart.js", _CART.format("", "lines")),
        Example("cart.py", "class Cart:\n    def __init__(self):\n        self.reset()"),
    ),
    near_misses=(
        Example("cart.js", _CART.format("", "items")),
        Example("cart.js", _CART.format(" extends List", "lines")),
        Example("cart.py", "class Priced:\n    def total(self):\n        return self.price"),
    ),
)
