"""The built-in rules: every module under `search.rules` holds one, as RULE."""

from functools import cache
from importlib import import_module
from pathlib import Path

from prparty.search import rules
from prparty.search.engine.rule import Rule


@cache
def built_in_rules() -> tuple[Rule, ...]:
    files = sorted(Path(rules.__file__).parent.glob("*/[!_]*.py"))
    return tuple(import_module(f"{rules.__name__}.{file.parent.name}.{file.stem}").RULE for file in files)
