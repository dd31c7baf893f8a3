"""A team's own ast-grep rules, from `.prparty.toml`."""

import json
from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.globs import matcher
from prparty.domain.patterns import regex
from prparty.domain.words import word
from prparty.search.engine.rule import EachSide, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.v1.change_pb2 import CustomRule
from prparty.v1.finding_pb2 import Category, Severity

_METAVARIABLE = regex(r"\$([A-Z][A-Z0-9_]*)")


def custom_rule(custom: CustomRule) -> Rule:
    covers = matcher(custom.paths or ["*"])

    def check(code: Code) -> Iterator[Hit]:
        if covers(code.path):
            for node in code.document.root.find_all(json.loads(custom.matcher_json)):
                texts = (custom.title, custom.explanation or custom.title, custom.fix)
                title, explanation, fix = (_filled(text, node) for text in texts)
                yield Hit(node, title, explanation, fix)

    return Rule(
        id=custom.id,
        kind=f"{word(Category, custom.category)}/{custom.subcategory or 'other'}",
        severity=word(Severity, custom.severity),  # type: ignore[arg-type]
        about=custom.title,
        check=EachSide(check),
        languages={custom.language, "tsx"} if custom.language == "typescript" else {custom.language},
        files="all",
    )


def _filled(text: str, node: SgNode) -> str:
    """`$NAME` in a message stands for the code that the pattern's `$NAME` matched."""
    return _METAVARIABLE.sub(lambda name: match.text() if (match := node.get_match(name[1])) else name[0], text)
