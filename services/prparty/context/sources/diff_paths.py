"""The paths that a diff's header lines name."""

import re

from prparty.context.text import decode_path, is_inside_tree
from prparty.runtime.errors import BadInput

_ABSENT = "/dev/null"
_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


def unquote(name: str) -> str:
    """Git puts a path with unusual characters in quotes, with C's escapes."""
    if len(name) < 2 or name[0] != '"' or name[-1] != '"':
        return name

    def unescape(match: re.Match[bytes]) -> bytes:
        return bytes([int(match[1], 8) if match[1] else _ESCAPES.get(match[2][0], match[2][0])])

    return decode_path(re.sub(rb"\\(?:([0-3][0-7]{2})|(.))", unescape, name[1:-1].encode()))


def split_header(names: str) -> tuple[str, str]:
    """The two names on a `diff --git` line. They may hold spaces, but differ only in a rename or by their prefix."""
    middle = len(names) // 2
    gap = middle if names[middle : middle + 1] == " " else names.find(" ")
    return unquote(names[:gap]), unquote(names[gap + 1 :])


def paths_of(old: str, new: str) -> tuple[str, str]:
    """Two names without their prefixes, such as a/ and b/. An absent file's path is empty."""
    if old == _ABSENT:
        return "", _checked(new.removeprefix("b/"))
    if new == _ABSENT:
        return _checked(old.removeprefix("a/")), ""
    if old.startswith("a/") and new.startswith("b/"):
        return _checked(old[2:]), _checked(new[2:])
    shared = []
    for old_part, new_part in zip(reversed(old.split("/")), reversed(new.split("/")), strict=False):
        if old_part != new_part:
            break
        shared.append(new_part)
    # Names with nothing in common are a file and its backup, as in `diff -u app.py.orig app.py`.
    path = "/".join(reversed(shared)) or (old if new.startswith(f"{old}.") else new)
    return _checked(path), _checked(path)


def _checked(name: str) -> str:
    path = "/".join(part for part in name.split("/") if part not in ("", "."))
    if not is_inside_tree(path):
        raise BadInput(f"the diff names {name[:200]!r}, which is not a path inside a repository")
    return path
