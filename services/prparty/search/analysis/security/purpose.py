"""What a value is for, as far as the names around it say."""

from ast_grep_py import SgNode

from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.nodes import field, text_of

_MAKERS = ("gen", "new", "create", "make", "random", "_gen")


def purposes(node: SgNode, code: Code) -> list[str]:
    """The names that it is assigned to, then its function's, then its class's if the function only says "generate"."""
    grammar, names = code.grammar, []
    for holder in node.ancestors():
        if holder.kind() in (*grammar.assignments, "pair", "keyword_argument", "keyed_element"):
            names.append(text_of(field(holder, "left", "name", "key"))[:100].rpartition(".")[2].strip("\"':@"))
        elif holder.kind() in grammar.functions + grammar.closures and (function := Function(holder, grammar)).name:
            is_maker = function.name.lower().startswith(_MAKERS) and len(function.name) <= len("generate_key")
            names += [function.name, function.owner if is_maker else ""]
            break
    return [name for name in names if name]
