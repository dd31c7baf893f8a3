"""Bytes as the text that a Change holds: LF line ends and no byte order mark."""

import codecs

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_ENCODING_BY_MARK = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """UTF-8 unless a byte order mark says otherwise. A byte that fits neither becomes U+FFFD."""
    encoding = next((name for mark, name in _ENCODING_BY_MARK if data.startswith(mark)), "utf-8-sig")
    return with_line_feeds(data.decode(encoding, errors="replace"))


def with_line_feeds(text: str) -> str:
    if "\r" not in text:
        return text
    if "\n" not in text:
        return text.replace("\r", "\n")
    return "\n".join(line.rstrip("\r") for line in text.split("\n"))


def line_count(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n")) if text else 0


def decode_path(name: bytes) -> str:
    """A path that git and the file system take back unchanged, even when it is not UTF-8."""
    return name.decode(errors="surrogateescape")


def encode_path(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def printable_path(path: str) -> str:
    """Protobuf strings must be UTF-8, so other bytes are shown as escapes such as \\xe9."""
    return path if path.isascii() else encode_path(path).decode(errors="backslashreplace")


def is_inside_tree(path: str) -> bool:
    """Whether git could track a file there."""
    return len(path) <= 4096 and "\0" not in path and not {"", ".", "..", ".git"} & set(path.lower().split("/"))
