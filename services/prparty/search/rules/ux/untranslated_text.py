from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.markup import MARKUP
from prparty.search.analysis.user_text import TRANSLATION, phrases
from prparty.search.analysis.wording import excerpt
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import CODE

# Starts like a sentence or a label. Product names such as "GitHub" and "OAuth" don't.
_LABEL = regex(r"(?<![\w./@-])[A-Z][a-z]+(?![\w./@-]\w|\w)(?: [A-Za-z][a-z']*)*")
_ENOUGH_TO_BE_CUSTOM = 3


def check(file: FileChange) -> Iterator[Hit]:
    translations = TRANSLATION.findall(file.source.after)
    if file.is_deleted or not (translations or TRANSLATION.search(file.source.before)):
        return
    was_translated = {"".join(groups) for groups in TRANSLATION.findall(file.source.before)}
    bare = list(_bare_texts(file.after))
    if not bare:
        return
    had_already = {text for _, text in _bare_texts(file.before)}
    is_custom = len(translations) >= max(_ENOUGH_TO_BE_CUSTOM, len(bare))
    new = [
        (line, text)
        for line, text in bare
        if text not in had_already
        and (text in was_translated or _replaces_translation(file, line) or (is_custom and " " in text))
    ]
    for line, text in new:
        yield Hit(
            line,
            title="Text is left out of translation",
            explanation=f'The file translates its text, but "{excerpt(text)}" is written in directly, so it stays in '
            "English in every language.",
            fix="Pass it through the translation function, as its neighbours are.",
        )


def _bare_texts(code: Code) -> Iterator[tuple[int, str]]:
    for phrase in code.shared(phrases):
        if phrase.role in ("page", "label") and (label := _LABEL.search(phrase.text)):
            line = phrase.line_at(label.start())
            if code.line_map.is_changed(line) and not phrase.text.isupper():
                yield line, label[0]


def _replaces_translation(file: FileChange, line: int) -> bool:
    return line in file.shared(_lines_that_lost_a_translation)


def _lines_that_lost_a_translation(file: FileChange) -> set[int]:
    old, new = file.before.document.lines, file.after.document.lines
    return {
        hunk.new_start + index
        for hunk in file.source.hunks
        if hunk.old_count == hunk.new_count
        for index in range(hunk.new_count)
        if len(TRANSLATION.findall(old[hunk.old_start + index - 1]))
        > len(TRANSLATION.findall(new[hunk.new_start + index - 1]))
    }


_FORM = '<p>{% trans "Name" %}</p>\n<p>{% trans "City" %}</p>\n<p>{% trans "Street" %}</p>\n'

RULE = Rule(
    id="untranslated-text",
    kind="ux/i18n",
    severity="low",
    about="""New text is written in directly, in a file that translates the rest.

    It shows in English whatever the user's language. A single word may be a name, so it counts only where it
    replaces a translation.""",
    check=EachFile(check),
    languages=MARKUP | CODE,
    fires=(
        Example("form.html", _FORM + "<button>Save the address</button>", before=_FORM),
        Example("forms.py", 'city = CharField(label="City")', before='city = CharField(label=_("City"))'),
        Example("Go.jsx", "const Go = () => <b>Start</b>;", before="const Go = () => <b>{t('go.start')}</b>;"),
    ),
    near_misses=(
        Example("form.html", _FORM + "<b>GitHub</b><code>Run it</code>", before=_FORM),
        Example("form.html", _FORM + "{% blocktrans %}Save <b>the address</b>{% endblocktrans %}", before=_FORM),
        Example("form.html", "<button>Save the address</button>"),
    ),
)
