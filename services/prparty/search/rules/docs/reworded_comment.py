from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.text.comment_edits import CommentEdit, comment_edits, edits_only_comments
from prparty.search.analysis.text.wording import closest_name, stems_in, telling_words, words_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE

_MOST_HUNKS = 8  # a change with more is at work on the code or on its comments, and may word them as it likes
_MOST_SWAPPED = 3  # words; a comment that is shortened or told anew loses words of its code by the way
_NEARBY = 10  # lines
_OFTEN = 4  # times as often as the word that replaces it
_WRITING = ("create", "add", "update", "delete", "remove", "save")
_NO_DESCRIPTION = regex(r"(?i)\b(?:todo|fixme|copyright|licen[sc]e|noqa|nolint|eslint|pylint|deprecated)\b|@ts-")
_ADDRESS_OR_TAG = regex(r"https?://\S+|@\w+|:\w+(?=[ :])")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or file.is_deleted or not file.change.shared(_is_small):
        return
    for edit in comment_edits(file):
        drift = None if _NO_DESCRIPTION.search(edit.old + edit.new) else _drift(edit, file) or _swap(edit)
        # Beside new code, a comment has reason to change, so it must be far from that and share no word.
        if drift and _is_brought_in(drift[1], file):
            continue
        if drift and (file.shared(edits_only_comments) or (_shares_nothing(edit) and _stands_apart(edit, file))):
            lost, gained = (", ".join(f'"{word}"' for word in words[:3]) for words in drift)
            yield Hit(
                edit.span,
                title="The comment is reworded away from its code",
                explanation=f"The code is unchanged. The comment drops {lost}, which the code is about, for {gained}, "
                "so it seems to describe something else.",
                fix="Check the new wording against the code, and say what this code does.",
            )


def _is_brought_in(words: list[str], file: FileChange) -> bool:
    """Whether another file's code takes up the words too, as in a renaming."""
    others = (other for other in file.change.files.values() if other is not file)
    edited = (other for other in others if other.language not in CODE or not other.shared(edits_only_comments))
    return stems_in(" ".join(words)) <= stems_in(" ".join(f"{other.path} {other.added_text}" for other in edited))


def _shares_nothing(edit: CommentEdit) -> bool:
    return stems_in(edit.subject).isdisjoint(telling_words(edit.new))


def _stands_apart(edit: CommentEdit, file: FileChange) -> bool:
    first, last = edit.span
    return sum(first - _NEARBY <= hunk.new_start <= last + _NEARBY for hunk in file.source.hunks) == 1


def _is_small(change: WholeChange) -> bool:
    return sum(len(file.source.hunks) for file in change.files.values()) <= _MOST_HUNKS


def _drift(edit: CommentEdit, file: FileChange) -> tuple[list[str], list[str]] | None:
    """The words of the code that the comment loses, and the strange ones that it gains."""
    was, now = (telling_words(_ADDRESS_OR_TAG.sub(" ", text)) for text in (edit.old, edit.new))
    code = stems_in(f"{edit.subject} {edit.names} {file.path.rpartition('/')[2].rpartition('.')[0]}")

    def is_in_code(stem: str) -> bool:
        return stem in code or (len(stem) > 4 and stem[:4] in code)

    gained = [stem for stem in now if stem not in was]
    if "\n" in edit.old + edit.new and max(len(gained), len(was.keys() - now.keys())) > _MOST_SWAPPED:
        return None
    lost = [stem for stem in was if stem not in now and is_in_code(stem) and not closest_name(stem, gained)]
    strange = [stem for stem in gained if not is_in_code(stem) and not closest_name(stem, was)]
    lost = [stem for stem in lost if len(stem) > 2]  # shorter ones are abbreviations that any code may have
    if not lost or not strange or sum(map(is_in_code, gained)) * 2 >= len(lost):
        return None
    return [was[stem] for stem in lost], [now[stem] for stem in strange]


def _swap(edit: CommentEdit) -> tuple[list[str], list[str]] | None:
    """One word gives way to one that the code has in passing, or a function's own verb to one that writes."""
    old, new = words_in(edit.old), words_in(edit.new)
    swaps = [pair for pair in zip(old, new, strict=False) if stems_in(pair[0]) != stems_in(pair[1])]
    if len(old) != len(new) or len(swaps) != 1:
        return None
    right, wrong = swaps[0]
    counts = Counter(stem for word in words_in(edit.subject) for stem in stems_in(word))
    kept, gained = (sum(counts[stem] for stem in stems_in(word)) for word in swaps[0])
    is_its_verb = right in words_in(edit.names)[:1] and wrong in _WRITING and not gained
    is_its_subject = all(len(word) > 2 and telling_words(word) for word in swaps[0]) and kept >= _OFTEN * max(gained, 1)
    return ([right], [wrong]) if is_its_verb or is_its_subject else None


_FINDER = 'def find_author(key):\n    """Looks up one {}."""\n    return rows[key]\n'
_GETTER = 'def get_book(key):\n    """{} a book."""\n    return rows[key]\n'
_SAVE = "function save(cart) {{\n  // {}\n  store.put(JSON.stringify(cart));\n}}"

RULE = Rule(
    id="reworded-comment",
    kind="docs/outdated",
    severity="low",
    about="""A small edit makes a comment speak of something else, while its code stays.

    The rule needs the comment to lose words that its code has, and to gain words that its code lacks or barely has.
    It leaves alone comments that only grow or shrink or are told anew, corrected spelling, and changes of more than
    eight hunks.""",
    check=EachFile(check),
    languages=CODE,
    files="all",
    whole_files=True,
    fires=(
        Example("books.py", _FINDER.format("publisher"), before=_FINDER.format("author")),
        Example("cart.js", _SAVE.format("Kept as XML"), before=_SAVE.format("Kept as JSON")),
        Example("books.py", _GETTER.format("Delete"), before=_GETTER.format("Get")),
    ),
    near_misses=(
        Example("books.py", _GETTER.format("Fetch"), before=_GETTER.format("Get")),
        Example("cart.js", _SAVE.format("Kept as XML") + "\nsave(toXml(a));", before=_SAVE.format("Kept as JSON")),
        Example(
            "cart.js",
            _SAVE.format("Survives reloads"),
            before=_SAVE.format("The browser keeps plain JSON between visits,\n  // which outlasts a closed tab"),
        ),
        Example("books.py", _FINDER.format("author by key"), before=_FINDER.format("writer")),
        Example("cart.js", _SAVE.format("Kept as XML").replace("JSON.", "xml."), before=_SAVE.format("Kept as JSON")),
    ),
)
