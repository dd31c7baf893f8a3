from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import replacements
from prparty.search.analysis.edits.losses import ends_with_fewer
from prparty.search.analysis.pages.markup import MARKUP
from prparty.search.analysis.text.wording import telling_words
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

_PLURAL = regex(r"\b(?:u?np?gettext\w*|pluralize|[pP]lural(?:Translate)?|TrN|\$tc)\b|(?<![\w.])n_(?=\()")
_COUNTS = regex(r"(?i)\(s\)|count|length|\blen\(|\bsize\b|\bnum|total|%d|\{n?\}")
_SINGULAR_CALLS = ("gettext", "ugettext", "tran", "translat", "tr", "string")  # as stems
_LARGEST_HUNK = 20  # lines


def check(file: FileChange) -> Iterator[Hit]:
    for hunk, old, new in file.digest(replacements):
        if max(hunk.old_count, hunk.new_count) > _LARGEST_HUNK or not _PLURAL.search(old):
            continue
        if "plural" in new.lower() or _PLURAL.search(new) or "count:" in new or "import " in new:
            continue
        was, now = telling_words(old).keys(), telling_words(new).keys()
        is_same_message = len(was & now) >= 2 and (now - was).issubset(_SINGULAR_CALLS)
        if is_same_message and _COUNTS.search(new) and ends_with_fewer(file, _PLURAL):
            yield Hit(
                (hunk.new_start, hunk.new_start + min(hunk.new_count - 1, 9)),
                title="A message with a count loses its plural forms",
                explanation='One wording now serves every number, so people read "1 items", and languages with '
                "several plural forms can't be translated correctly.",
                fix="Choose the wording with the translation library's plural function.",
            )


_BEFORE = 'note = ngettext("%d file was sent", "%d files were sent", count) % count'

RULE = Rule(
    id="plural-lost",
    kind="ux/i18n",
    severity="low",
    about="""A message that shows a count stops choosing between singular and plural.

    The rule leaves alone a message that is deleted or rewritten, or that no longer shows a number.""",
    check=EachFile(check),
    languages=MARKUP | CODE,
    triggers=("lural", "ngettext", "npgettext", "TrN", "$tc", "n_("),
    fires=(
        Example("send.py", 'note = _("%d file(s) were sent") % count', before=_BEFORE),
        Example("sent.html", "<p>{{ count }} files</p>", before="<p>{{ count }} file{{ count|pluralize }}</p>"),
    ),
    near_misses=(Example("send.py", 'note = _("The files were sent")', before=_BEFORE),),
)
