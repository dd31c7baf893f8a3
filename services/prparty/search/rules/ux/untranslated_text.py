from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.pages.markup import MARKUP
from prparty.search.analysis.text.user_text import TRANSLATION, phrases
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import CODE, JAVASCRIPT

# Starts like a sentence or a label. Product names such as "GitHub" and "OAuth" don't.
_LABEL = regex(r"(?<![\w./@-])[A-Z][a-z]+(?![\w./@-]\w|\w)(?: [A-Za-z][a-z']*)*")
_LOWER_CASE = regex(r"(?<!\S)[a-z][a-z ]{2,80}+(?!\S)")
_ENOUGH_TO_BE_CUSTOM = 3


def check(file: FileChange) -> Iterator[Hit]:
    bare = [] if file.is_deleted else list(_bare_texts(file.after))
    replacing = _lines_that_lost_a_translation(file) if bare else set()
    if not replacing and all(role == "other" for _, _, role in bare):
        return
    translations = TRANSLATION.findall(file.source.after)
    was_translated = {"".join(groups) for groups in TRANSLATION.findall(file.source.before)} if replacing else set()
    is_custom = len(translations) >= max(_ENOUGH_TO_BE_CUSTOM, len(bare))
    # A `title` or `label` in a script's data is as often a key or a sample as text for users.
    roles = ("page",) if file.after.language in JAVASCRIPT else ("page", "label")
    for line, text, role in bare:
        is_sentence = " " in text and text[0].isupper()
        is_lost = line in replacing and (
            text in was_translated or is_sentence or (text[0].isupper() and role != "other")
        )
        is_name = f'value="{text.lower()}"' in file.after.document.lines[line - 1]
        is_fault = not is_name and (is_lost or (is_custom and is_sentence and role in roles and not text.istitle()))
        if is_fault and text not in file.shared(_bare_before):
            yield Hit(
                line,
                title="Text is left out of translation",
                explanation=f'The file translates its text, but "{excerpt(text)}" is written in directly, so it stays '
                "in English in every language.",
                fix="Pass it through the translation function, as its neighbours are.",
            )


def _bare_before(file: FileChange) -> set[str]:
    return {text for _, text, _ in _bare_texts(file.before)}


def _bare_texts(code: Code) -> Iterator[tuple[int, str, str]]:
    for phrase in code.shared(phrases):
        label = _LABEL.search(phrase.text) or _LOWER_CASE.search(phrase.text)
        is_script = phrase.role == "page" and ("// " in phrase.text or ");" in phrase.text)
        if (
            label
            and not is_script
            and phrase.role != "translated"
            and code.line_map.is_changed(line := phrase.line_at(label.start()))
        ):
            yield line, label[0], phrase.role


def _lines_that_lost_a_translation(file: FileChange) -> set[int]:
    return {
        line + index
        for line, old, new in small_edits(file)
        if len(TRANSLATION.findall(old)) > len(TRANSLATION.findall(new))
        for index in range(new.count("\n") + 1)
    }


_FORM = '<p>{% trans "Name" %}</p>\n<p>{% trans "City" %}</p>\n<p>{% trans "Street" %}</p>\n'

RULE = Rule(
    id="untranslated-text",
    kind="ux/i18n",
    severity="low",
    about="""New text is written in directly, in a file that translates the rest.

    It shows in English whatever the user's language. A single word, or a phrase in title case, may be a name, so
    it counts only where it replaces a translation.""",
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
