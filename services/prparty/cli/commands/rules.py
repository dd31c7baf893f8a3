import json
from enum import StrEnum
from typing import Annotated

import typer

from prparty.runtime.errors import BadInput


class RulesFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def rules(
    name: Annotated[str | None, typer.Argument(help="The rule to explain.", metavar="[RULE]")] = None,
    form: Annotated[RulesFormat, typer.Option("--format", case_sensitive=False)] = RulesFormat.TEXT,
) -> None:
    """List the rules, or explain one."""
    from difflib import get_close_matches

    from prparty.cli.output import write
    from prparty.reports import rule_reference
    from prparty.search.engine.registry import built_in_rules

    known = built_in_rules()
    chosen = [rule for rule in known if name is None or rule.id == name.lower()]
    if name is not None and not chosen:
        ids = [rule.id for rule in known]
        alike = [each for each in ids if name.lower() in each][:3] or get_close_matches(name, ids)
        raise BadInput(
            f"no rule is called {name}; " + (f"try {' or '.join(alike)}" if alike else "see `prparty rules`")
        )
    if form == RulesFormat.JSON:
        write(json.dumps([rule_reference.facts(rule) for rule in chosen], indent=2))
    elif form == RulesFormat.MARKDOWN:
        write(rule_reference.section(chosen[0]) if name else rule_reference.page(chosen))
    elif name:
        rule_reference.show(chosen[0])
    else:
        rule_reference.show_list(chosen)
