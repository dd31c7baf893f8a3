from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.database.migrations import is_migration
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import first_line, text_of
from prparty.v1.finding_pb2 import Trait

_QUERIES = frozenset({"objects", "query", "findAll", "findOne", "bulkCreate", "find_each", "where", "update_all"})
_OWN_MODEL = regex(r"(?:< |Class\.new\()(?:ActiveRecord::Base|ApplicationRecord)")
_REMEDIES = {
    "python": "Get `{0}` from `apps.get_model` in Django, or describe the table inside the migration.",
    "ruby": "Define a small `{0}` class inside the migration, or use SQL.",
}


def check(code: Code) -> Iterator[Hit]:
    if not is_migration(code.path):
        return
    for call in code.document.calls():
        is_query = not _QUERIES.isdisjoint(call.chain[1:3])
        is_argument = call.name == "query" and call.arguments and code.language == "python"
        model = text_of(call.arguments[0]) if is_argument else call.chain[0]
        if is_query and _is_live(model, code):
            yield Hit(
                first_line(call.node),
                title=f"The migration queries the application's current `{model}`",
                explanation=f"`{model}` will gain columns that don't exist yet at this point in the history, "
                "and then this migration fails on a new or older database.",
                fix=_REMEDIES.get(code.language, "Query the table with SQL instead of `{0}`.").format(model),
                key=model,
                severity="low" if code.language == "ruby" else None,
                traits=(Trait.TRAIT_BREAKS_PATTERN,) if "get_model" in code.document.text else (),
            )
            return


def _is_live(model: str, code: Code) -> bool:
    text = code.document.text
    if code.language == "ruby":
        # Many Rails projects do it freely. One that defines models inside a migration knows better.
        has_own = any(_OWN_MODEL.search(side) for side in (text, code.file.source.before))
        is_own = f"class {model}" in text or f"{model} =" in text
        return has_own and model[:1].isupper() and not model.isupper() and not is_own
    if f"{model} = get_user_model()" in text:
        return True
    is_imported = any(model in found.names and "models" in found.specifier for found in code.document.imports)
    return is_imported and f"{model} = " not in text


RULE = Rule(
    id="live-model-in-migration",
    kind="db/migration",
    severity="medium",
    about="""A migration queries through a model imported from the application.

    The model moves on and the migration doesn't, so it works today and fails on a later install. Importing a constant
    or a field type is left alone, and so is a Rails migration that never defined a model of its own.""",
    check=EachSide(check),
    languages=JAVASCRIPT | {"python", "ruby"},
    whole_files=True,
    fires=(
        Example(
            "shop/migrations/0009.py",
            """
            from shop.models import Order

            def fill(apps, schema_editor):
                Order.objects.update(state="open")""",
        ),
        Example(
            "db/migrate/9_plans.rb",
            "def up\n  Plan.update_all(price: 0)\nend",
            before="class Plan < ActiveRecord::Base; end\ndef up\n  Plan.update_all(price: 0)\nend",
        ),
    ),
    near_misses=(
        Example("db/migrate/9_plans.rb", "def up\n  Plan.where(price: nil).update_all(price: 0)\nend"),
        Example(
            "shop/migrations/0009.py",
            """
            from shop.models import OPEN

            def fill(apps, schema_editor):
                Order = apps.get_model("shop", "Order")
                Order.objects.update(state=OPEN)""",
        ),
    ),
)
