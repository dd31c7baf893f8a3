from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.text.user_text import TRANSLATORS
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import as_call, string_value
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import parts, text_of, unwrap

_WORDS = regex(r"[^\W\d]{2}:? | [^\W\d]{2}")
_FORMATTERS = ("format", "Sprintf", "sprintf", "formatted")


def check(code: Code) -> Iterator[Hit]:
    # A macro or a tag gets the text and its values apart.
    if "@lingui/" in code.document.text:
        return
    for call in code.calls_to(*TRANSLATORS):
        if call.node.text().removeprefix(call.callee).startswith("`"):
            continue
        message = call.arguments[-1 if call.name.startswith("pgettext") else 0] if call.arguments else None
        if message and (template := _filled_template(unwrap(message, code.grammar), code)) and _WORDS.search(template):
            yield Hit(
                call.node,
                title=f"The text is filled in before `{call.name}` translates it",
                explanation=f'The catalogue is searched for "{excerpt(template)}" with its values already in place, '
                "so nothing matches and the text stays in English.",
                fix=f"Give `{call.name}` the fixed text with placeholders, and fill them in afterwards.",
            )


def _filled_template(node: SgNode, code: Code) -> str | None:
    """The fixed part of a string that is built at run time."""
    grammar = code.grammar
    if node.kind() in grammar.strings:
        return string_value(node, grammar, "…") if string_value(node, grammar) is None else None
    if (call := as_call(node, grammar)) and call.name in _FORMATTERS:
        pieces = [*filter(None, [call.receiver]), *call.arguments[:1]]
    elif text_of(node.field("operator")) in ("%", "+"):
        pieces = parts(node)
        if text_of(node.field("operator")) == "+" and all(p.kind() in (*grammar.strings, node.kind()) for p in pieces):
            return None
    else:
        return None
    return next(filter(None, (string_value(piece, grammar, "…") for piece in pieces)), None)


RULE = Rule(
    id="format-before-translate",
    kind="ux/i18n",
    severity="low",
    about="""Values are put into a message before it is translated.

    The catalogue holds the message with its placeholders, so the lookup never matches. A key that is built at run
    time, such as `status.${name}`, is left alone.""",
    check=EachSide(check),
    languages=CODE,
    fires=(
        Example("views.py", 'title = _(f"Edit {page.title}")'),
        Example("views.py", 'title = gettext("Edit %s" % page.title)'),
        Example("title.ts", "const title = t(`Edit ${page.title}`);"),
    ),
    near_misses=(
        Example("title.ts", "const title = t`Edit ${page.title}`;"),
        Example("views.py", 'title = _("Edit {0}").format(page.title)'),
        Example("title.ts", "const title = t(`status.${name}`) + t('A long ' + 'text');"),
    ),
)
