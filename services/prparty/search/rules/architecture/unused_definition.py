from collections.abc import Iterator

from prparty.domain.changes import Span
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.names.unused import idle_declaration, is_private
from prparty.search.analysis.text.wording import listed_names, name_counts
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import span

_KIT = 3  # a new file with this many is a set of parts, brought in whole for later


def check(file: FileChange) -> Iterator[Hit]:
    unused = dict(_unused(file)) if is_kept_tidy(file) else {}
    new = [name for name in unused if not file.before.shared(name_counts)[name.lstrip("#")]]
    if new and not (file.is_new and len(new) >= _KIT):
        names, (first, last) = listed_names(new), unused[new[0]]
        yield Hit(
            (first, min(last, first + 9)),
            title=f"Nothing uses {names}",
            explanation="This code is new and never called, so what it is there for doesn't happen.",
            fix=f"Call {names} where that is meant, or delete the code.",
        )


def _unused(file: FileChange) -> Iterator[tuple[str, Span]]:
    after = file.after
    for name in file.source.unused_names:
        if declaration := idle_declaration(after.document, name):
            yield name, span(declaration)
    for function in after.functions if after.language in JAVASCRIPT | {"java"} else ():
        if after.shared(name_counts)[function.name.lstrip("#")] == 1 and is_private(after, function):
            yield function.name, function.span


_ROUND = "function roundUp(price: number) {\n  return Math.ceil(price);\n}\n"
_TOTAL = "export const total = (price: number) => %s;\n"
_ESTABLISHED = {f"notes/{number}.txt": "" for number in range(200)}

RULE = Rule(
    id="unused-definition",
    kind="architecture/dead_code",
    severity="low",
    about="""A function that nothing calls is added.

    Either the call was forgotten, or the code is dead. Private functions are always judged. A top-level function
    that others could import is judged when it joins an existing module of a repository of 200 files or more, no other
    file names it, and the module has no habit of unused names. Decorated functions and public methods are left alone,
    because a framework may call them.""",
    check=EachFile(check),
    languages=CODE - {"ruby"},
    whole_files=True,
    fires=(
        Example("prices.ts", _ROUND + _TOTAL % "price", _TOTAL % "price"),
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
