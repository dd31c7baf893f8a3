"""Reads a unified diff, as git, `diff -u` or a mail holds it. A damaged one is refused, never read in part."""

import codecs
import re
from dataclasses import dataclass, field

from prparty.context import limits
from prparty.context.hunks import HUNK_HEADER, hunk_from_header
from prparty.context.sources.diff_paths import paths_of, split_header, unquote
from prparty.context.text import with_line_feeds
from prparty.domain.changes import split_lines
from prparty.runtime.deadlines import checkpoint
from prparty.runtime.errors import BadInput

_MARK = codecs.BOM_UTF8.decode()
_FIRST_HUNK = r"(?m)^@@ -[01][, ].*+(?:\n[ +\\-].*+)*+"
_MARKED_LINE = rf"(\n[ +-]){_MARK}"
_EMPTY_BLOBS = ("e69d", "473a")  # how the empty file's id starts, in SHA-1 and SHA-256
_GIT_HEADER = (
    r"(old mode|new mode|new file mode|deleted file mode|rename from|rename to|copy from|copy to"
    r"|index|similarity index|dissimilarity index) (.+)"
)


@dataclass(frozen=True)
class PatchHunk:
    old_start: int  # one-based, as in a Hunk
    new_start: int
    lines: list[str]  # each starts with " ", "-" or "+"

    def without(self, sign: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != sign]


@dataclass
class FilePatch:
    old_path: str  # empty for an added file
    new_path: str  # empty for a deleted file
    hunks: list[PatchHunk] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    opaque: bool = False  # the diff says that it changed, and not how
    only_named: bool = False  # by an "Only in" line

    @property
    def mode(self) -> int:
        stated = [self.headers.get(name, "") for name in ("new mode", "new file mode", "deleted file mode")]
        stated.append(self.headers.get("index", "").partition(" ")[2])
        return next((int(mode, 8) for mode in stated if re.fullmatch("[0-7]{6}", mode)), 0o100644)

    @property
    def blobs(self) -> tuple[str, str]:
        old, _, new = self.headers.get("index", "").partition(" ")[0].partition("..")
        return old, new


def clean(diff: str) -> str:
    """Without its own and its files' byte order marks, carriage returns and a terminal's colours."""
    diff = with_line_feeds(diff.removeprefix(_MARK))
    if "\x1b" in diff and re.search(r"^\x1b\[[\d;]*m(?:@@ |diff )", diff, re.MULTILINE):
        diff = re.sub(r"\x1b\[[\d;]*[mK]", "", diff)
    return re.sub(_FIRST_HUNK, lambda hunk: re.sub(_MARKED_LINE, r"\1", hunk[0]), diff) if _MARK in diff else diff


def parse(diff: str) -> list[FilePatch]:
    """The patches of a cleaned diff, in order. A series may have several for one file."""
    patches = _Reader(diff).read()
    if not patches and diff.strip():
        raise BadInput("this text is not a unified diff; make one with `git diff` or `diff -u`")
    return patches


class _Reader:
    def __init__(self, diff: str) -> None:
        self._lines = split_lines(diff)
        self._trimmed = not diff.endswith("\n")
        self._at = 0

    def read(self) -> list[FilePatch]:
        patches = []
        while self._at < len(self._lines):
            if patch := self._file():
                patches.append(patch)
                limits.refuse_past(limits.LISTED_FILES, len(patches), "files, skipped ones included")
        return patches

    def _peek(self, ahead: int = 0) -> str:
        return self._lines[self._at + ahead] if self._at + ahead < len(self._lines) else ""

    def _take(self) -> str:
        self._at += 1
        return self._peek(-1)

    def _damaged(self, problem: str) -> BadInput:
        return BadInput(f"line {min(self._at + 1, len(self._lines))} of the diff: {problem}")

    def _at_names(self) -> bool:
        return self._peek().startswith("--- ") and self._peek(1).startswith("+++ ")

    def _file(self) -> FilePatch | None:
        """Reads the patch that starts here, or passes over one line of the text between patches."""
        if self._peek().startswith("diff --git "):
            return self._git_file()
        if self._at_names():
            return self._plain_file()
        if self._peek().startswith(("diff --cc ", "diff --combined ", "@@@ -")):
            raise self._damaged("a merge's combined diff can't be reviewed; use `git diff FIRST_PARENT MERGE`")
        if self._peek().startswith("@@ -"):
            raise self._damaged("this hunk has no `---` and `+++` lines above it to name its file")
        line = self._take().rstrip(" ")
        if line.startswith("Binary files ") and line.endswith(" differ"):
            old, _, new = line.removeprefix("Binary files ").removesuffix(" differ").partition(" and ")
            return FilePatch(*paths_of(unquote(old), unquote(new)), opaque=True)
        if only := re.fullmatch(r"Only in [^/: ]+/?([^:]*): (\S+)", line):
            path = f"{only[1]}/{only[2]}".lstrip("/")
            return None if only[2] == ".git" else FilePatch(*paths_of(path, path), opaque=True, only_named=True)
        return None

    def _plain_file(self) -> FilePatch:
        (old, _, old_time), (new, _, new_time) = (self._take()[4:].rstrip(" ").partition("\t") for _ in range(2))
        patch = FilePatch(*paths_of(unquote(old), unquote(new)), self._hunks())
        # `diff -N` dates an absent file at the start of the epoch, in local time.
        absent = ("1970-01-01", "1969-12-31", "(nonexistent)")
        if old_time.startswith(absent) and not patch.hunks[0].without("+"):
            patch.old_path = ""
        elif new_time.startswith(absent) and not patch.hunks[0].without("-"):
            patch.new_path = ""
        return patch

    def _git_file(self) -> FilePatch:
        names = split_header(self._take().removeprefix("diff --git ").rstrip(" "))
        patch = FilePatch("", "")
        while header := re.fullmatch(_GIT_HEADER, self._peek()):
            patch.headers[header[1]] = header[2].rstrip(" ")
            self._take()
        if self._at_names():
            old, new = (unquote(self._take()[4:].rstrip(" ").partition("\t")[0]) for _ in range(2))
            patch.hunks = self._hunks()
        else:
            old, new = names
            patch.opaque = self._peek().startswith(("Binary files ", "GIT binary patch"))
            self._at += patch.opaque
            if not patch.opaque and not _is_whole_without_hunks(patch):
                raise self._damaged(f"the changes to {new!r} are missing; the diff is cut short or damaged")
        added = old == "/dev/null" or "new file mode" in patch.headers
        deleted = new == "/dev/null" or "deleted file mode" in patch.headers
        if added and deleted:
            raise self._damaged("a file can't be both added and deleted")
        moved = [patch.headers.get(f"rename {end}") or patch.headers.get(f"copy {end}") for end in ("from", "to")]
        if moved[0] and moved[1]:
            old, new = paths_of(f"a/{unquote(moved[0])}", f"b/{unquote(moved[1])}")
        else:
            old, new = paths_of(*(names if added or deleted else (old, new)))
        patch.old_path, patch.new_path = "" if added else old or new, "" if deleted else new or old
        return patch

    def _hunks(self) -> list[PatchHunk]:
        hunks = [self._hunk()]
        while self._peek().startswith("@@"):
            hunks.append(self._hunk())
        # What follows may be a mail's signature or prose, but nothing that looks like more of the hunk.
        ahead = 0
        while self._at + ahead < len(self._lines) and self._peek(ahead)[:1] in ("", " "):
            ahead += 1
        after = self._peek(ahead)
        is_removal = not ahead and after.startswith("-") and after.rstrip() not in ("--", "---")
        if after.startswith("+") or (is_removal and not self._at_names()):
            raise self._damaged("the hunk above has more lines than its `@@` line says")
        return hunks

    def _hunk(self) -> PatchHunk:
        checkpoint()
        header = re.match(HUNK_HEADER, self._peek())
        if not header:
            raise self._damaged("expected a hunk such as `@@ -1,3 +1,4 @@`; the diff is cut short or damaged")
        self._take()
        place = hunk_from_header(header.groups())
        old_left, new_left = place.old_count, place.new_count
        lines = []
        while old_left or new_left:
            if self._at == len(self._lines):
                if self._trimmed and old_left == new_left == 1:
                    break  # pasting dropped a last, blank line of context
                raise self._damaged("the diff ends in the middle of a hunk; it is cut short")
            line = self._peek() or " "  # editors and mailers strip the space from a blank line of context
            old_left -= line[0] in " -"
            new_left -= line[0] in " +"
            if line[0] not in " +-\\" or old_left < 0 or new_left < 0:
                raise self._damaged("this line doesn't fit its hunk; the diff is cut short, wrapped or edited")
            if line[0] != "\\":
                lines.append(line)
            self._take()
        self._at += self._peek().startswith("\\")  # "\ No newline at end of file"
        return PatchHunk(place.old_start, place.new_start, lines)


def _is_whole_without_hunks(patch: FilePatch) -> bool:
    """True for an empty file, a pure rename and a change of mode."""
    if "index" in patch.headers:
        return all(blob.startswith(_EMPTY_BLOBS) or not blob.strip("0") for blob in patch.blobs)
    if "similarity index" in patch.headers and patch.headers["similarity index"] != "100%":
        return False
    return any(name in patch.headers for name in ("new mode", "rename to", "copy to"))
