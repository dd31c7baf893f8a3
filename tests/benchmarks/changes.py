"""Changes to measure on, derived with a seed from real code.

A change's two sides are real files, each with different whole statements left out. So it adds and removes real
code in real surroundings, and nobody chose it.
"""

import random
import re
import subprocess
import sysconfig
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from prparty.context.service import read_change
from prparty.context.skips import Skips
from prparty.context.trees import EmptyTree
from prparty.syntax.document import Document
from prparty.syntax.languages import CODE, language_of
from prparty.v1.change_pb2 import RepositoryConfig
from prparty.v1.source_pb2 import LocalRepository, Source
from tests.support.repositories import Repo

_FILE_BYTES = range(1, 60_000)
_STATEMENTS = ("_statement", "_definition", "_declaration", "method", "assignment")
_LONGEST_STATEMENT = 60  # lines
_SHARE_ADDED = 0.75


def installed_code():
    """The standard library, and the packages beside the project."""
    return [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]


def read_code(folders, seed):
    """Path to text. Top-level packages come whole and in a seeded order, so that imports lead somewhere."""
    packages = [(root, top) for root in folders for top in sorted(root.iterdir()) if top.name != "site-packages"]
    random.Random(seed).shuffle(packages)
    code = {}
    for root, top in packages:
        for file in sorted(top.rglob("*")) if top.is_dir() else [top]:
            if language_of(file.name) in CODE and file.is_file() and file.stat().st_size in _FILE_BYTES:
                code[file.relative_to(root).as_posix()] = file.read_text(encoding="utf-8", errors="replace")
    skips = Skips(EmptyTree(), RepositoryConfig())  # vendored and generated files would cost a review nothing
    return {path: text for path, text in code.items() if not (skips.by_path(path) or skips.by_text(path, text))}


@dataclass
class Change:
    folder: Path
    base: str
    head: str

    @property
    def arguments(self):
        return ["--repo", self.folder, "--base", self.base, "--head", self.head]

    @cached_property
    def diff(self):
        return git(self.folder, "diff", self.base, self.head)

    @cached_property
    def whole(self):
        """What `--server` sends: both sides of each file, and the files around them."""
        local = LocalRepository(path=str(self.folder), base=self.base, head=self.head)
        return read_change(Source(local=local), for_model=True)

    def diff_moved(self, folder):
        """The patch under another folder, so that no cache has seen it."""
        lines = self.diff.split("\n")
        for index, line in enumerate(lines):
            if line.startswith(("diff --git ", "--- a/", "+++ b/")):
                lines[index] = line.replace(" a/", f" a/{folder}/").replace(" b/", f" b/{folder}/")
        return "\n".join(lines)


def real_changes(folder, lines):
    """A repository's latest commits of about so many changed lines."""
    log = git(folder, "log", "-1000", "--first-parent", "--min-parents=1", "--shortstat", "--format=%x00%H")
    for entry in log.split("\0")[1:]:
        if 0.7 * lines <= sum(map(int, re.findall(r"(\d+) (?:insertion|deletion)", entry))) <= 1.3 * lines:
            commit = entry.split()[0]
            yield Change(folder, f"{commit}^", commit)


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True, errors="replace")


class Project:
    """A git repository of the given files, in which changes are branches."""

    def __init__(self, folder, code, seed):
        self.code, self._seed = code, seed
        self.folder = Repo(folder).path
        self._changes = {}
        self._import(_commit("main", code))

    def change(self, lines, files, number=0):
        """About so many changed lines, over so many files. Each number gives another change."""
        name = f"{lines}-lines-{files}-files-{number}"
        if name not in self._changes:
            self._changes[name] = self.commit(name, *self._sides(lines, files, random.Random(f"{self._seed} {name}")))
        return self._changes[name]

    def commit(self, name, before, after):
        self._import(_commit(f"{name}-base", before, "main^0") + _commit(name, after, f"{name}-base"))
        return Change(self.folder, f"{name}-base", name)

    def _sides(self, lines, files, chance):
        before, after = {}, {}
        for path in chance.sample(list(self.code), len(self.code)):
            share = lines // (files - len(before))
            if sides := two_sides(path, self.code[path], share, chance):
                before[path], after[path] = sides
                lines -= 2 * self.code[path].count("\n") - sum(side.count("\n") for side in sides)
            if len(before) == files:
                return before, after
        raise SystemExit(f"the code has only {len(before)} files that are long enough, of {files} wanted")

    def _import(self, stream):
        subprocess.run(["git", "fast-import", "--quiet"], cwd=self.folder, input=stream, check=True)


def two_sides(path, text, count, chance):
    """Two versions of a file that differ in about `count` lines, or None if it has too few."""
    lines = text.split("\n")
    if len(lines) < 2 * count:
        return None
    statements = list(_statements(Document(path, text).root, lines))
    added, removed = set(), set()
    for rows in chance.sample(statements, len(statements)):
        if len(added) + len(removed) + len(rows) <= count and added.isdisjoint(rows) and removed.isdisjoint(rows):
            (added if chance.random() < _SHARE_ADDED else removed).update(rows)
    if not added or len(added) + len(removed) < 0.9 * count:
        return None
    return ["\n".join(line for row, line in enumerate(lines) if row not in gone) for gone in (added, removed)]


def _statements(parent, lines):
    """The rows of each statement that has its lines to itself. A block keeps its first, and so still parses."""
    children = [node for node in parent.children() if node.is_named() and node.kind() != "comment"]
    for index, node in enumerate(children):
        start, end = node.range().start, node.range().end
        rows = range(start.line, end.line + bool(end.column))
        is_alone = not lines[start.line][: start.column].strip() and not lines[end.line][end.column :].strip()
        follows_its_like = index and children[index - 1].kind().endswith(_STATEMENTS)
        if follows_its_like and is_alone and node.kind().endswith(_STATEMENTS) and len(rows) <= _LONGEST_STATEMENT:
            yield rows
        if len(rows) > 1:
            yield from _statements(node, lines)


def _commit(branch, files, parent=None):
    parts = [f"commit refs/heads/{branch}\ncommitter Test <test@example.com> 0 +0000\ndata 6\nChange\n".encode()]
    parts += [f"from refs/heads/{parent}\n".encode()] if parent else []
    for path, text in files.items():
        content = text.encode()
        parts += [f"M 644 inline {path}\ndata {len(content)}\n".encode(), content, b"\n"]
    return b"".join(parts)
