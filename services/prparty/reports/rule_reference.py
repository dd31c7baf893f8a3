"""The rule reference, made from the rules themselves."""

from inspect import cleandoc
from itertools import groupby
from textwrap import dedent

from prparty.domain.party import OWNERS, Member
from prparty.domain.taxonomy import parse_kind
from prparty.search.engine.rule import Example, Rule
from prparty.syntax.languages import language_of


def facts(rule: Rule) -> dict[str, object]:
    return {
        "id": rule.id,
        "kind": rule.kind,
        "severity": rule.severity,
        "character": _owner(rule).name.lower(),
        "summary": rule.summary,
        "about": cleandoc(rule.about),
        "languages": sorted(rule.languages or ()),
        "references": list(rule.references),
    }


def page(rules: list[Rule]) -> str:
    """docs/rules.md."""
    lines = [
        "# Rules",
        "",
        "`make docs` generates this page. `prparty rules RULE` explains a rule, with a case that fires and one that",
        "doesn't. [Configuration](configuration.md) shows how to change a severity, switch a rule off or add your own.",
    ]
    for owner, owned in groupby(_in_speaking_order(rules), _owner):
        lines += ["", f"## {owner.name}", "", "| rule | kind | severity | finds | in |", "|---|---|---|---|---|"]
        lines += [
            f"| `{rule.id}` | {rule.kind} | {rule.severity} | {rule.summary} | {_languages(rule)} |" for rule in owned
        ]
    return "\n".join(lines)


def section(rule: Rule) -> str:
    details = [_owner(rule).name, rule.kind, rule.severity, _languages(rule), *rule.references]
    parts = [f"## {rule.id}", " · ".join(details), cleandoc(rule.about)]
    parts += ["**Fires on**", _example(rule.fires[0]), "**Stays quiet on**", _example(rule.near_misses[0])]
    return "\n\n".join(parts)


def show(rule: Rule) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(section(rule), code_theme="ansi_dark"))


def show_list(rules: list[Rule]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(Column("rule", style="bold", no_wrap=True), "character", "severity", "finds", box=None)
    for rule in _in_speaking_order(rules):
        table.add_row(rule.id, _owner(rule).name, rule.severity, Text(rule.summary))
    Console().print(table)


def _owner(rule: Rule) -> Member:
    return OWNERS[parse_kind(rule.kind)[0]]


def _in_speaking_order(rules: list[Rule]) -> list[Rule]:
    return sorted(rules, key=lambda rule: (_owner(rule).id, rule.id))


def _languages(rule: Rule) -> str:
    return ", ".join(sorted(set(rule.languages) - {"tsx"})) if rule.languages else "any text"


def _example(example: Example) -> str:
    from difflib import unified_diff

    before, after = (dedent(text or "").strip("\n").splitlines() for text in (example.before, example.after))
    if example.before is None:
        language, lines = language_of(example.path), after
    else:
        language, lines = "diff", list(unified_diff(before, after, lineterm="", n=99))[3:]
    return "\n".join([f"`{example.path}`", "", f"````{language}", *lines, "````"])
