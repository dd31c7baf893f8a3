from collections.abc import Iterator

from prparty.domain.documents import is_document
from prparty.domain.messages import is_english_catalogue
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import replacements, small_edits
from prparty.search.analysis.pages.markup import MARKUP
from prparty.search.analysis.text.catalogues import is_catalogue
from prparty.search.analysis.text.user_text import TRANSLATION, phrases, phrases_in_view
from prparty.search.analysis.text.wording import excerpt, words_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.languages import CODE, JAVASCRIPT

# Starts like a sentence or a label. Product names such as "GitHub" and "OAuth" don't.
_LABEL = regex(r"(?<![\w./@-])[A-Z][a-z]+(?![\w./@-]\w|\w)(?: [A-Za-z][a-z']*)*")
_LOWER_CASE = regex(r"(?<!\S)[a-z][a-z ]{2,80}+(?!\S)")
_ABBREVIATION = regex(r"[A-Za-z]\.[a-z]\.|(?:OK|[A-Z]{5,12})(?=\W*$)")
_MARK = regex(
    TRANSLATION.pattern + r"|\b(?:t|msg)`|\b(?:__?|t)\((?:[{`]|msg|:\w|[\w.]+\))|\{%-? ?trans |\| ?translate\b"
    r"|\stranslate[\s>]|<(?:Translate|Plural\w*)\b|\bTranslate\.string\(|\.(?:instant|getMessage)\(|data-(?:i18n|l10n)"
    r"|\si18n(?:-[\w-]+)?(?=[\s>=]|$)|\$localize|\{\{#(?:i18n|str|t)\}\}|\bi18n\(|<T |\$(?:strings\.|[gs]etString\()"
    r"|\[\[[\w/-]+:[\w.-]+|\$tc\(|\.Tr[N(]|th:text=\"#\{|<fmt:message|<spring:message|\bm\.[a-z]+_\w+\("
)
_LOOKS_UP_A_VARIABLE = regex(r"(?:\b(?:_|t|gettext|translate)\(|i18nKey=\{)[a-z][\w.\[\]]*[(),}]")
_ENTRY = regex(r"""(?m)([\w-]{1,100})["']? ?[:=] ?["']?([A-Z][^"\n]{1,200}?)["']?,?$""")
_KEY = regex(r"""(?<=["'])(?:\w{1,40}\.){1,5}(\w{1,60})(?=["'])""")
_END_OF_TEXT = regex(r"""["<{`$]|'(?!\w)""")
_WAIVER = regex(r"-disable[^\n]{0,100}(?:unlocalized|literal-string|raw-text)")
_LITERAL = regex(r"""(?m)(?:["'>`]|^)\s{0,80}([A-Z][^"'<>`\n]{1,200})""")
_THROWS = regex(r"\b(?:throw|raise) ")
_ENOUGH_TO_BE_CUSTOM = 3
_OPENING = 25  # characters, which a text keeps when it is wrapped anew
_SMALL_HUNK = 5  # lines
_LARGEST_HUNK = 15  # lines


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or is_catalogue(file.path) or _WAIVER.search(file.added_text):
        return
    found = {line: (text, "The file translates its text") for line, text in _among_translations(file)}
    for line, text in (*_no_longer_translated(file), *_taken_from_the_catalogue(file), *_keys_spelt_out(file)):
        found[line] = text, "This text was translated"
    for line, (text, custom) in found.items():
        yield Hit(
            line,
            title="Text is left out of translation",
            explanation=f'{custom}, but "{_quoted(text, line, file)}" is written in directly, so it stays the '
            "same in every language.",
            fix="Pass it through the translation function.",
        )


def _quoted(text: str, line: int, file: FileChange) -> str:
    """With the rest of its sentence."""
    rest = file.after.document.lines[line - 1].partition(text)[2]
    return excerpt(text + _END_OF_TEXT.split(rest, maxsplit=1)[0])


def _among_translations(file: FileChange) -> Iterator[tuple[int, str]]:
    bare = list(_bare_texts(file.after))
    # A `title` or `label` in a script's data is as often a key or a sample as text for users.
    roles = ("page",) if file.after.language in JAVASCRIPT else ("page", "label")
    sentences = [(line, text) for line, text, role in bare if role in roles and _is_sentence(text)]
    marks = len(_MARK.findall(file.source.after)) if sentences else 0
    if marks < max(_ENOUGH_TO_BE_CUSTOM, 2 * len(bare)) or _goes_without(file, roles):
        return
    for line, text in sentences:
        is_moved = text[:_OPENING] in file.change.shared(_removed_labels) or text in file.shared(_bare_before)
        if not text.istitle() and not _is_name(text, line, file) and not is_moved:
            yield line, text


def _goes_without(file: FileChange, roles: tuple[str, ...]) -> bool:
    """Whether the file had no custom of translating, or already showed text of this sort untranslated."""
    if len(_MARK.findall(file.source.before)) < _ENOUGH_TO_BE_CUSTOM:
        return True
    old = [phrase for phrase in phrases_in_view(file.before) if phrase.role in roles]
    labels = (_LABEL.search(phrase.text) for phrase in old)
    return any(phrase.role == "label" for phrase in old) or any(label and _is_sentence(label[0]) for label in labels)


def _removed_labels(change: WholeChange) -> set[str]:
    """Text that stood bare before, and has only moved."""
    files = (file for file in change.files.values() if not is_catalogue(file.path) and not is_document(file.path))
    lines = (line for file in files for _, line in file.removed if not _MARK.search(line))
    return {label[:_OPENING] for line in lines for label in _LABEL.findall(line)}


def _no_longer_translated(file: FileChange) -> Iterator[tuple[int, str]]:
    replaced = {
        line: old
        for hunk, old, new in file.digest(replacements)
        if max(hunk.old_count, hunk.new_count) <= _LARGEST_HUNK and len(_MARK.findall(old)) > len(_MARK.findall(new))
        for line in range(hunk.new_start, hunk.new_start + hunk.new_count)
    }
    for line, text, role in _bare_texts(file.after) if replaced else ():
        if line in replaced and not _is_name(text, line, file) and text not in file.shared(_bare_before):
            if role == "other" and file.shared(_translates_a_variable):
                continue  # it is now a key, which is translated where it is shown
            if _THROWS.search(file.after.document.lines[line - 1]) and not _THROWS.search(replaced[line]):
                continue  # an exception's text doesn't take the place of a message
            was_there = any(f"{mark}{text}" in replaced[line] for mark in "\"'`>}")
            # In a longer rewrite, the text may be new.
            is_in_place = replaced[line].count("\n") < _SMALL_HUNK
            if was_there or (is_in_place and (_is_sentence(text) or (text[0].isupper() and role != "other"))):
                yield line, text


def _taken_from_the_catalogue(file: FileChange) -> Iterator[tuple[int, str]]:
    """Whatever looks translations up: an entry goes, and its words take the place of its key."""
    entries = file.change.shared(_removed_entries)
    for line, old, new in small_edits(file) if entries else ():
        for match in _LITERAL.finditer(new):
            key = entries.get(match[1].strip())
            if key and key in old and key not in new and match[1].strip() not in old and not _MARK.search(new):
                yield line + new.count("\n", 0, match.start(1)), match[1].strip()


def _keys_spelt_out(file: FileChange) -> Iterator[tuple[int, str]]:
    """`"item.due_date"` becomes `"Due date"`, and nothing else on the line changes."""
    for line, old, new in small_edits(file):
        key = _KEY.search(old)
        if key and new.startswith(old[: key.start()]) and new.endswith(old[key.end() :]):
            text = new[key.start() : len(new) - len(old) + key.end()]
            is_label = " " in text and text[0].isupper() and words_in(text) == words_in(key[1])
            if is_label and not new[: key.start() - 1].endswith(("t(", "_(")) and _MARK.search(file.source.after):
                yield line + new.count("\n", 0, key.start()), text


def _removed_entries(change: WholeChange) -> dict[str, str]:
    """The keys by their text, less what the catalogue still says."""
    files = [file for file in change.files.values() if is_english_catalogue(file.path) and not file.is_deleted]
    gone = {text: key for file in files for key, text in _ENTRY.findall(file.removed_text)}
    kept = {text for file in files for _, text in _ENTRY.findall(file.added_text)}
    return {text: key for text, key in gone.items() if text not in kept}


def _translates_a_variable(file: FileChange) -> bool:
    return _LOOKS_UP_A_VARIABLE.search(file.added_text) is not None


def _is_sentence(text: str) -> bool:
    return " " in text and text[0].isupper()


def _is_name(text: str, line: int, file: FileChange) -> bool:
    return text == "Powered by" or f'value="{text.lower()}"' in file.after.document.lines[line - 1]


def _bare_before(file: FileChange) -> set[str]:
    return {text for _, text, _ in _bare_texts(file.before)}


def _bare_texts(code: Code) -> Iterator[tuple[int, str, str]]:
    for phrase in code.shared(phrases):
        label = _LABEL.search(phrase.text) or _LOWER_CASE.search(phrase.text) or _ABBREVIATION.match(phrase.text)
        is_script = phrase.role == "page" and ("// " in phrase.text or ");" in phrase.text)
        if (
            label
            and not is_script
            and phrase.role != "translated"
            and code.line_map.is_changed(line := phrase.line_at(label.start()))
        ):
            yield line, label[0], phrase.role


_FORM = '<p>{% trans "Name" %}</p>\n<p>{% trans "City" %}</p>\n<p>{% trans "Street" %}</p>\n'

RULE = Rule(
    id="untranslated-text",
    kind="ux/i18n",
    severity="low",
    about="""New text is written in directly, in a file that has so far translated all of its text.

    It shows in English whatever the user's language. A single word, or a phrase in title case, may be a name, so
    it counts only where it replaces a translation.""",
    check=EachFile(check),
    languages=MARKUP | CODE,
    fires=(
        Example("rows.ts", 'add("Due date", t("row.none"));', before='add("row.due_date", t("row.none"));'),
        Example("go.html", "<b>Start:</b>", before="<b i18n>Start:</b>"),
        Example("go.html.erb", '<%= link_to "Go on", path %>', before='<%= link_to t(".go"), path %>'),
        Example("Go.jsx", '<Field title="Go on" />;', before="<Field title={t(`${step}.go`)} />;"),
        Example("form.html", _FORM + "<button>Save the address</button>", before=_FORM),
        Example("forms.py", 'city = CharField(label="City")', before='city = CharField(label=_("City"))'),
        Example("Go.jsx", "const Go = () => <b>Start</b>;", before="const Go = () => <b>{t('go.start')}</b>;"),
        Example("Go.tsx", '<Field hint="x" title="Go on" />;', before='<Field hint="x" title={t`Go on`} />;'),
        Example("go.html", "<b>Start</b>", before="<b>{{ 'go.start' | translate }}</b>"),
    ),
    near_misses=(
        Example("go.ts", 'throw new Error("Cart is not loaded");', before='toast.error(t("cart.failed"));'),
        Example("nav.html", "<a>{%\n  trans %}Sign in{% endtrans\n%}</a>", "<a>{% trans %}Sign in{% endtrans %}</a>"),
        Example("go.html", '<b th:utext="#{go}">Go on</b>', before='<b th:text="#{go}">Go on</b>'),
        Example("go.html", "<b i18n>Go on</b>" * 4 + '\n<b i18n-title title="Go back"></b>'),
        Example("nav.html", "<b>RSS</b>", before="<b>{{ _('RSS') }}</b>"),
        Example(
            "go.ts", 'const key = ok ? "Go on" : "Stop now";\nshow(t(key));', 'show(ok ? t("Go on") : t("Stop now"));'
        ),
        Example("go.ts", 'show(t({ message: "Go on", context: "A button" }));', before="show(t`Go on`);"),
        Example("form.html", _FORM + "<p>Ask for help</p>\n<b>Save the address</b>", _FORM + "<p>Ask for help</p>\n"),
        Example("go.ts", "show(t('go', { defaultValue: 'Go on now' }));", before="show(ok ? t('go') : t('stop'));"),
        Example("form.html", _FORM + "<b>GitHub</b><code>Run it</code>", before=_FORM),
        Example("form.html", _FORM + "{% blocktrans %}Save <b>the address</b>{% endblocktrans %}", before=_FORM),
        Example("form.html", "<button>Save the address</button>"),
    ),
)
