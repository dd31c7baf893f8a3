"""The text in a file that people will read: markup, translated strings, labels, messages and English catalogues."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.messages import is_english_catalogue
from prparty.domain.patterns import regex
from prparty.search.analysis.pages.markup import MARKUP, Element, Text, elements, page
from prparty.search.analysis.pages.templates import VALUE
from prparty.search.analysis.text.catalogues import is_translation
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, string_value
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, field, first_line, text_of

TRANSLATORS = (
    *("_", "__", "t", "$t", "T", "Tr", "tr", "translate", "_l", "gettext", "gettext_lazy", "lazy_gettext"),
    *("ugettext", "ugettext_lazy", "ngettext", "ngettext_lazy", "ungettext", "pgettext", "pgettext_lazy"),
)
TRANSLATION = regex(
    r"""(?:\b(?<!-)(?:__?|t|Tr|trans|translate)|gettext(?:_lazy)?)[ (]\s{0,40}"""
    r"""(?:"([^"\n]{1,500})"|'([^'\n]{1,500})')"""
    r"|\{%-? ?(?:blocktrans|trans ?%)|<(?:Trans|FormattedMessage)\b|\bformatMessage\("
)

_READ_ATTRIBUTES = ("title", "placeholder", "aria-label", "alt", "label", "helpertext", "tooltip", "description")
_READ_KEYS = (
    *("label", "help_text", "verbose_name", "verbose_name_plural", "placeholder", "title", "helperText", "tooltip"),
    *("short_description", "success_message", "error_message", "page_title", "notice", "alert"),
)
_DESCRIPTOR_KEYS = ("defaultValue", "defaultMessage", "default", "message", "context", "comment")
_LOGGING_CALL = regex(r"(?i)(?:^|[._])(?:console|s?log|logger|logging|logrus)\.")
_DESCRIPTOR_CALLS = (*TRANSLATORS, "formatMessage", "defineMessage", "defineMessages", "msg")
_SHOWING_CALL = regex(r"(?:^|\.)(?:messages\.(?:success|error|warning|info)|toast(?:\.\w+)?|flash|ValidationError)$")
_TRANSLATING_TAGS = ("Trans", "Translate", "Singular", "Plural", "i18n-t", "i18n")
_VERBATIM_TAGS = ("code", "pre", "kbd", "samp", "svg", "textarea", "style", "script")
_REPLACED = regex(r"\sth:(?:u?text|replace|insert)=")  # what it holds is a stand-in
_SCRIPT = regex(r"(?m)^[ \t]*// ")  # a template that is included in a script
_PRINTED = regex(r"<%=([^%]{1,500})")
_SENTENCE = regex(r'''(?<![=!]= )"([A-Z][a-z]+(?: [^"#<]{1,200})?)"''')
_OWN_LINE = regex(r"""\s*['"]([A-Z][^'"<>{}]{10,500})['"],?\s*""")  # the argument of a call that was wrapped
_TRANSLATED_BLOCK = regex(r"""\{%-? ?(?:blocktrans|trans\b(?! ?["']))[^%]{0,300}%\}([^%]{0,2000}?)\{%-? ?end""")
_NOT_WORDS = regex(r"<[^<>]*>|\{\{[^{}]*\}\}")
_LARGE_CATALOGUE = 200  # lines; a new one of that size gathers text that was there before
_LONGEST = 3000  # characters; a longer string is data
_CATALOGUE_ENTRY = regex(r"""^\s*(?:msgid|"[^"]+"\s*:|[\w.-]+\s*[:=])\s*["']?(.*)""")


class Phrase(NamedTuple):
    text: str  # what is computed shows as a private-use character
    line: int  # of the text's first character
    # "page": markup and its attributes. "label": a label or message in code. "translated". "other": any sentence.
    role: str

    def line_at(self, position: int) -> int:
        return self.line + self.text.count("\n", 0, position)


def phrases(code: Code) -> list[Phrase]:
    """Those on changed lines. Use it as `code.shared(phrases)`."""
    is_extracted = code.file.is_new and is_english_catalogue(code.path) and len(code.document.lines) > _LARGE_CATALOGUE
    if is_translation(code.path) or is_extracted:
        return []
    found = _phrases(code, filter(code.is_changed, _strings(code)))
    return [phrase for phrase in found if code.line_map.is_changed(phrase.line, phrase.line_at(len(phrase.text)))]


def phrases_in_view(code: Code) -> list[Phrase]:
    return _phrases(code, _strings(code))


def _strings(code: Code) -> list[SgNode]:
    return code.nodes(*code.grammar.strings) if code.language in CODE else []


def _phrases(code: Code, strings: Iterable[SgNode]) -> list[Phrase]:
    found = [*_in_markup(code)] if code.language in MARKUP else []
    if code.language in CODE:
        found += _in_strings(strings, code)
    elif is_english_catalogue(code.path):
        entries = ((number, _CATALOGUE_ENTRY.match(line)) for number, line in code.lines())
        found += [Phrase(entry[1], number, "translated") for number, entry in entries if entry]
    elif code.language in MARKUP:
        found += _in_template_code(code)
    return found


def _in_template_code(code: Code) -> Iterator[Phrase]:
    for number, line in code.lines():
        yield from (Phrase(m[1] or m[2] or "", number, "translated") for m in TRANSLATION.finditer(line))
        if continued := _OWN_LINE.fullmatch(line):
            yield Phrase(continued[1], number, "other")
        for printed in _PRINTED.findall(line):
            if "default:" not in printed:
                yield from (Phrase(text, number, "other") for text in _SENTENCE.findall(TRANSLATION.sub("", printed)))
    text, position, number = code.document.text, 0, 1
    for block in _TRANSLATED_BLOCK.finditer(text) if "trans" in text else ():
        number, position = number + text.count("\n", position, block.start(1)), block.start(1)
        yield Phrase(_NOT_WORDS.sub(lambda match: VALUE + "\n" * match[0].count("\n"), block[1]), number, "translated")


def shown_texts(code: Code) -> Iterator[Text]:
    """The runs of text in markup, less code samples and what a component translates."""
    return (text for text, role in _texts(code) if role == "page")


def _texts(code: Code) -> Iterator[tuple[Text, str]]:
    pending: list[tuple[Element | Text, str]] = [(code.shared(page), "page")]
    while pending:
        child, role = pending.pop()
        if isinstance(child, Text):
            yield child, role
        elif child.tag not in _VERBATIM_TAGS and not _REPLACED.search(child.opening):
            translates = child.tag in _TRANSLATING_TAGS or child.has("data-i18n", "data-l10n-id", "translate", "i18n")
            pending += [(each, "translated" if translates else role) for each in child.children]


def _in_markup(code: Code) -> Iterator[Phrase]:
    yield from (Phrase(text.text, text.line, role) for text, role in _texts(code) if not _SCRIPT.search(text.text))
    for element in code.shared(elements):
        for name in _READ_ATTRIBUTES:
            if (value := element.attributes.get(name)) and value != VALUE and f"th:{name}" not in element.opening:
                above = element.opening.partition(element.sources[name])[0].count("\n")
                yield Phrase(value, element.span[0] + above, "translated" if element.has(f"i18n-{name}") else "page")


def _in_strings(strings: Iterable[SgNode], code: Code) -> Iterator[Phrase]:
    for node in strings:
        parent = node.parent()
        if not parent or parent.kind() in ("jsx_attribute", "expression_statement"):
            continue
        text = string_value(node, code.grammar, VALUE) or ""
        if (" " in text or text.istitle()) and len(text) < _LONGEST and (role := _role(node, parent, code)):
            yield Phrase(text, first_line(node), role)


def _role(node: SgNode, parent: SgNode, code: Code) -> str:
    """Empty for what no user sees: a log line, or a hint for translators."""
    if parent.kind() in ("keyword_argument", "pair", "assignment"):
        key = text_of(field(parent, "name", "key", "left")).strip("\"':")
        if key in _DESCRIPTOR_KEYS and (taker := enclosing(parent, code.grammar.calls)):
            return "translated" if Call(taker, code.grammar).name in _DESCRIPTOR_CALLS else "other"
        return "label" if key in _READ_KEYS else "other"
    holder = parent if parent.kind() in code.grammar.calls else parent.parent()  # a tagged template has no list
    if not holder or holder.kind() not in code.grammar.calls:
        return "other"
    call = Call(holder, code.grammar)
    if "pgettext" in call.name and call.arguments[:1] == [node]:
        return ""
    if (
        call.name in TRANSLATORS
        or call.callee in ("Translate.string", "PluralTranslate.string")
        or parent.text().startswith(("msg`", "$localize`"))
    ):
        return "translated"
    if _LOGGING_CALL.search(call.callee):
        return ""
    return "label" if _SHOWING_CALL.search(call.callee) else "other"
