from collections.abc import Iterator
from itertools import islice, pairwise

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.markup import MARKUP
from prparty.search.analysis.text.user_text import Phrase, phrases
from prparty.search.analysis.text.wording import ACCENTED, IDENTIFIER
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import string_value
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import first_line, parts, span, text_of

_ARTICLE = regex(
    r"(?<![\w`'./-])(?<=[a-z] )(a (?!and|one|once|eu|is\b|in\b|if\b|or\b|on\b|of\b|as\b|at\b|are\b|in(?:to|stead)\b"
    r"|also|after|again|e(?:quals|xists)\b)[aeio][a-z]{3,20}"
    r"|an [bcdfgjklmnpqrstvw][aeiou][a-z]{2,20})(?![\w/.-]\w)"
)
_ENGLISH = regex(
    r"(?i)\b(?:is|are|be|with|for|of|to|not|has|have|you|your|this|add|create|choose|select|enter|provide|upload)\b"
)
_EMPTY_TRANSLATION = regex(r"""\{%-? ?(?:block)?trans(?:late)? ?-?%\}\{%-? ?end|\{% ?trans(?:late)? (?:""|'') ?%""")
_PLACEHOLDER = {"python": regex(r"(?<![{$\\])\{([a-z_]\w*)[.}]"), "ruby": regex(r"#\{@?(\w+)"), "": regex(r"\$\{(\w+)")}
_SPARE_BRACE = regex(r"(?:[^{}$]|\$\{[^{}]*\})*\$\{[^{}]*\}\}(?:[^{}$]|\$\{[^{}]*\})+")
_UNBOUND = regex(r'''\s(title|label|placeholder|alt|aria-label|text)="((?:\$\w+[.(][a-zA-Z']|t\(')[^"]{0,200})"''')
_RAISED = ("raise_statement", "throw_statement")


def check(code: Code) -> Iterator[Hit]:
    for phrase in code.shared(phrases):
        for match in _ARTICLE.finditer(phrase.text) if _is_english(phrase) else ():
            article, word = match[0].split()
            right = f"{'an' if article == 'a' else 'a'} {word}"
            explanation = "The article doesn't suit the word that follows it."
            yield Hit(
                phrase.line_at(match.start()),
                f'"{match[0]}" should be "{right}"',
                explanation,
                f'Write "{right}".',
                key=match[0],
                edit=(match[0], right),
            )
    for number, line in code.lines() if code.language == "html" else ():
        if _EMPTY_TRANSLATION.search(line):
            yield Hit(number, "A translation has no text", "Nothing shows in its place.", "Put the words in.")
    yield from _leaked_code(code)
    if code.language in CODE:
        yield from _joined_words(code)
        yield from _unfilled_placeholders(code)


def _leaked_code(code: Code) -> Iterator[Hit]:
    for number, line in code.lines() if code.language in (*JAVASCRIPT, "component") else ():
        if "}}" in line and any(_SPARE_BRACE.fullmatch(text) for text in line.split("`")[1:-1:2]):
            explanation = "It follows a `${…}` and closes nothing, so it ends up in the string."
            yield Hit(number, "A template string has a `}` too many", explanation, "Delete it.")
        if code.path.endswith(".vue") and (unbound := _UNBOUND.search(line)):
            explanation = f"Without a colon, the page shows `{unbound[2]}` as it is written."
            yield Hit(number, f"`{unbound[1]}` shows code, not its value", explanation, f"Write `:{unbound[1]}`.")


def _is_english(phrase: Phrase) -> bool:
    """Other languages have "a" and "an" too."""
    if ACCENTED.search(phrase.text):
        return False
    return " the " in phrase.text or (phrase.role != "other" and _ENGLISH.search(phrase.text) is not None)


def _joined_words(code: Code) -> Iterator[Hit]:
    for node in code.nodes("concatenated_string", "binary_expression"):
        if text_of(node.field("operator")) not in ("", "+"):
            continue
        for left, right in pairwise(parts(node)):
            tail = left.field("right") or left
            first, second = (string_value(each, code.grammar, "_") or "" for each in (tail, right))
            if (
                first_line(right) == span(tail)[1]
                or first.count(" ") < 3
                or second.count(" ") < 1
                or first[-2:-1] == "\\"
            ):
                continue
            end, start = first.rpartition(" ")[2], second.partition(" ")[0]
            is_dotted_name = end.endswith(".") and start.islower()
            if end.rstrip(".,").isalpha() and start.isalpha() and (end + start).isascii() and not is_dotted_name:
                yield Hit(
                    span(tail)[1],
                    title=f'"{end}" and "{start}" run together',
                    explanation=f'The two strings are joined with no space, so readers see "{end}{start}".',
                    fix=f'Add a space after "{end}".',
                )


def _unfilled_placeholders(code: Code) -> Iterator[Hit]:
    """Only in a message that is raised as it stands, where nothing can fill it in later."""
    for node in code.nodes("string"):
        text = string_value(node, code.grammar) or ""
        placeholder = (
            _PLACEHOLDER.get(code.language, _PLACEHOLDER[""]).search(text) if "{" in text and " " in text else None
        )
        around = list(islice(node.ancestors(), 4)) if placeholder else []
        statement = next((each for each in around if each.kind() in _RAISED), None)
        if not placeholder or not statement or "format" in statement.text() or len(parts(around[0])) > 1:
            continue
        function = code.document.function_around(node)
        if function and IDENTIFIER.findall(function.node.text()).count(placeholder[1]) > 1:
            yield Hit(
                node,
                title=f"The message shows the placeholder for `{placeholder[1]}`, not its value",
                explanation="The string is of a kind that fills nothing in.",
                fix="Make it an f-string." if code.language == "python" else "Use quotes that interpolate.",
            )


RULE = Rule(
    id="garbled-message",
    kind="ux/copy",
    severity="low",
    about="""A message has words that run together, an unfilled placeholder, no text, or the wrong one of "a" and "an".

    It also knows a spare brace in a template string, and a Vue attribute that lacks its colon. Most of these don't
    show in the source, only on the screen.""",
    check=EachSide(check),
    languages=MARKUP | CODE,
    fires=(
        Example("pay.js", "show(`(${amount}})`);"),
        Example("Pay.vue", """<template><a title="$t('pay')">Pay</a></template>"""),
        Example("pay.html", "<b>{% trans %}{% endtrans %}</b>"),
        Example("pay.py", 'note = (\n    "Your card was declined by the"\n    "bank that issued it."\n)'),
        Example("pay.js", "function pay(card) { throw new Error('The card ${card} has expired'); }"),
        Example("pay.html", "<p>Choose a account.</p>"),
    ),
    near_misses=(
        Example("mail.fr.j2", "<p>Il vous a indique the code</p>"),
        Example("pay.html", "<p>Escolha a imagem</p>"),
        Example("pay.js", "const tone = note === 'It was not paid' &&\n  'red bold';"),
        Example("pay.py", 'note = (\n    "Your card was declined by the "\n    "bank that issued it."\n)'),
        Example("pay.py", 'def pay(card):\n    raise Error("The card {card} has expired".format(card=card))'),
        Example("pay.html", "<p>Wait an hour for a one-time code, or use an SMS.</p>"),
    ),
)
