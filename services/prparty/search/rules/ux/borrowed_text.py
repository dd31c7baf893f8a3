from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.pages.markup import MARKUP
from prparty.search.analysis.text.catalogues import is_translation
from prparty.search.analysis.text.wording import excerpt, stems_in, words_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

_TEXT = regex(r"""(?<=["'>])([^"'<>{}\n]{3,200})(?=["'<])""")
_SHOWN = regex(
    r"(?i)label|title|placeholder|tooltip|message|trans|gettext|\b(?:_|t)\(|toast|flash|<(?:h\d|th|button)\b"
)
_NEARBY = 2  # lines
_MOST_HUNKS = 6


def check(file: FileChange) -> Iterator[Hit]:
    if len(file.source.hunks) > _MOST_HUNKS or is_translation(file.path):
        return
    for line, old, new in small_edits(file):
        was, now = _TEXT.split(old), _TEXT.split(new)
        swaps = [pair for pair in zip(was, now, strict=False) if pair[0] != pair[1]]
        if "\n" in new or len(was) != len(now) or len(swaps) != 1 or was[::2] != now[::2] or not _SHOWN.search(new):
            continue
        ((right, wrong),) = swaps
        is_label = f'label="{wrong}"' in new
        is_wording = is_label or " " in wrong.strip() or wrong.istitle() or ("." in wrong and "/" not in wrong)
        if not is_wording or wrong not in file.source.before or (right in file.source.after and not is_label):
            continue
        lines = file.after.document.lines[max(line - 1 - _NEARBY, 0) : line + _NEARBY]
        around = stems_in("\n".join(lines).replace(wrong, ""))
        had, has = stems_in(right), stems_in(wrong)
        lost = [word for word in words_in(right) if len(word) > 2 and stems_in(word) & (around - has)]
        is_swapped = set(words_in(wrong)) - set(words_in(right))
        if lost and is_swapped and not right.startswith(wrong) and around.isdisjoint(has - had):
            yield Hit(
                line,
                title=f'"{excerpt(wrong, 60)}" is the text of something else',
                explanation=f'The file already shows it in another place, and the code here is about "{lost[0]}", so '
                "people will take one for the other.",
                fix=f'Keep "{excerpt(right, 80)}".',
            )


_FORM = '<label>{{ t("bill.net") }}</label>\n<input name="net">\n\n\n<label>{{ t("%s") }}</label>\n<input name="tax">'
_PAD = '<button :aria-label="nextText" @click="next" />\n\n\n\n<button :aria-label="%s" @click="back" />'

RULE = Rule(
    id="borrowed-text",
    kind="ux/copy",
    severity="low",
    about="""A label, a message or a translation key that suited its code is replaced by that of another place.

    The rule needs the old text to share a word with the lines around it, and the new text to stand elsewhere in the
    file and share none.""",
    check=EachFile(check),
    languages=MARKUP | CODE,
    fires=(
        Example("Pad.vue", _PAD % "nextText", before=_PAD % "backText"),
        Example("bill.html", _FORM % "bill.net", before=_FORM % "bill.tax"),
    ),
    near_misses=(Example("bill.html", _FORM % "bill.duty", before=_FORM % "bill.tax"),),
)
