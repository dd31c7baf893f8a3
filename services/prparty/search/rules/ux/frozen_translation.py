from collections.abc import Iterator

from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call
from prparty.syntax.nodes import enclosing

_EAGER = ("gettext", "ugettext", "pgettext")


def check(file: FileChange) -> Iterator[Hit]:
    names = _eager_names(file.after)
    if not names:
        return
    was_eager = _eager_names(file.before)
    calls = _at_load(file.after, names)
    if len(calls) <= len(_at_load(file.before, was_eager)):
        return  # old ones are reworded or wrapped anew
    for call in calls:
        # When the import itself changes, untouched calls change their meaning.
        if call.callee not in was_eager or call.node.text() not in file.source.before:
            is_import_at_fault = call.callee not in was_eager and not file.after.is_changed(call.node)
            yield Hit(
                file.digest(_import_line) if is_import_at_fault else call.node,
                title="Text is translated once, when the module loads",
                explanation=f"`{excerpt(call.node.text())}` runs before any request, so every user gets the "
                "server's default language.",
                fix="Use `gettext_lazy` outside functions.",
            )


def _at_load(code: Code, names: set[str]) -> list[Call]:
    scopes = code.grammar.functions + code.grammar.closures
    return [call for call in code.document.calls() if call.callee in names and not enclosing(call.node, scopes)]


def _import_line(file: FileChange) -> int:
    return next((number for number, line in file.added if "gettext" in line), 1)


def _eager_names(code: Code) -> set[str]:
    if "django.utils.translation" not in code.document.text:
        return set()
    statements = [each for each in code.document.imports if each.specifier == "django.utils.translation"]
    return {name for statement in statements for name, original in statement.names.items() if original in _EAGER}


_FORM = "from django.utils.translation import {} as _\n\nclass Search(Form):\n    q = CharField(label=_('Find'))\n"

RULE = Rule(
    id="frozen-translation",
    kind="ux/i18n",
    severity="low",
    about="""Django's `gettext` is called outside any function.

    It then runs at import, when no user's language is active.""",
    check=EachFile(check),
    languages={"python"},
    whole_files=True,
    fires=(Example("forms.py", _FORM.format("gettext"), before=_FORM.format("gettext_lazy")),),
    near_misses=(
        Example("forms.py", _FORM.format("gettext_lazy")),
        Example("forms.py", _FORM.format("gettext").replace("Find", "Seek"), before=_FORM.format("gettext")),
    ),
)
