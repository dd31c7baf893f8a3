from collections import Counter
from collections.abc import Iterator

from prparty.search.analysis.edits.changed_names import removed_names
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.testing.reach import is_module
from prparty.search.analysis.text.wording import listed_names, name_counts
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import parts

_KIT = 3  # a new file with this many is a set of parts, brought in whole for later
_CALLED_BY_JAVA = ("readObject", "writeObject", "readResolve", "writeReplace", "readObjectNoData")


def check(file: FileChange) -> Iterator[Hit]:
    unused = list(_unused(file)) if is_kept_tidy(file) else []
    if file.is_new and len(unused) >= _KIT:
        return
    counts = file.before.shared(name_counts) if unused else Counter()
    if orphans := [function for function in unused if counts[function.name.lstrip("#")] > 1]:
        names = listed_names([function.name for function in orphans])
        yield Hit(
            orphans[0].span[0],
            title=f"Nothing uses {names} any more",
            explanation=f"The change removes the last use of {names}, which will be read and kept for nothing.",
            fix=f"Delete {names}, or restore the call if it is still needed.",
        )
    if new := [function for function in unused if not counts[function.name.lstrip("#")]]:
        names, (first, last) = listed_names([function.name for function in new]), new[0].span
        yield Hit(
            (first, min(last, first + 9)),
            title=f"Nothing uses {names}",
            explanation="This code is new and never called, so what it is there for doesn't happen.",
            fix=f"Call {names} where that is meant, or delete the code.",
        )


def _unused(file: FileChange) -> Iterator[Function]:
    after = file.after
    if after.language not in JAVASCRIPT | {"java"}:
        functions = after.functions if file.source.unused_names else []
        yield from (function for function in functions if function.name in file.source.unused_names)
        return
    counts = after.shared(name_counts)
    lost_a_use = {name for name in file.shared(removed_names) if counts[name] == 1}
    for function in after.document.functions if lost_a_use else after.functions:
        name = function.name.lstrip("#")
        is_touched = name in lost_a_use or after.is_changed(function.node)
        if name in file.source.unused_names or (counts[name] == 1 and is_touched and _is_private(after, function)):
            yield function


def _is_private(code: Code, function: Function) -> bool:
    """Whether the language itself keeps every other file from calling it."""
    if function.decorators:
        return False
    if code.language == "java":
        return "private" in parts(function.node)[0].text().split() and function.name not in _CALLED_BY_JAVA
    if code.language not in JAVASCRIPT:
        return False
    if function.node.kind() == "method_definition":
        return function.name != "constructor" and function.node.text().startswith(("private ", "#"))
    is_declared = function.declaration.kind() in ("function_declaration", "lexical_declaration")
    return is_declared and not function.name.startswith("_") and code.shared(is_module)


_ROUND = "function roundUp(price: number) {\n  return Math.ceil(price);\n}\n"
_TOTAL = "export const total = (price: number) => %s;\n"
_ESTABLISHED = {f"notes/{number}.txt": "" for number in range(200)}

RULE = Rule(
    id="unused-definition",
    kind="architecture/dead_code",
    severity="low",
    about="""A function that nothing calls is added, or loses its last caller.

    Either the call was forgotten, or the code is dead. Private functions are always judged. A top-level function
    that others could import is judged when it joins an existing module of a repository of 200 files or more, and no
    other file names it. Decorated functions and public methods are left alone, because a framework may call them.""",
    check=EachFile(check),
    languages=CODE - {"ruby"},
    whole_files=True,
    fires=(
        Example("prices.ts", _ROUND + _TOTAL % "price", _ROUND + _TOTAL % "roundUp(price)"),
        Example("Cart.java", "class Cart {\n  private int discount() { return 0; }\n}", "class Cart {\n}"),
        Example("store/keys.go", "package store\n\nfunc keyOf(id int) int { return id }\n", "package store\n"),
        Example(
            "cart.py", "class Cart(Model):\n    def _old_total(self):\n        return 0\n", "class Cart(Model): ...\n"
        ),
        Example("prices.py", "def round_up(price):\n    return ceil(price)\n", "LIMIT = 9\n", _ESTABLISHED),
        Example("prices.py", "def _round_up(price):\n    return ceil(price)\n", "LIMIT = 9\n"),
    ),
    near_misses=(
        Example("prices.py", "def round_up(price):\n    return ceil(price)\n", "LIMIT = 9\n"),
        Example("files.py", "class Vault(Storage):\n    def _save(self, name):\n        return name\n"),
        Example("store/keys.go", "package store\n\nfunc keyA() {}\nfunc keyB() {}\nfunc keyC() {}\n"),
        Example("prices.ts", _ROUND + _TOTAL % "roundUp(price)", _TOTAL % "price"),
        Example("prices.ts", _ROUND + _TOTAL % "price * 2", _ROUND + _TOTAL % "price"),
        Example(
            "store/keys.go",
            "package store\n\nfunc keyOf(id int) int { return id }\n",
            "package store\n",
            {"store/users.go": "package store\n\nvar first = keyOf(1)\n"},
        ),
    ),
)
