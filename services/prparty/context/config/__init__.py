"""A repository's preferences, from the base revision's `.prparty.toml`."""

from prparty.context import limits
from prparty.context.git import TooLarge
from prparty.context.text import decode
from prparty.context.trees import Tree
from prparty.domain.changes import readable_files
from prparty.runtime.errors import BadInput
from prparty.v1.change_pb2 import Change, FileStatus, RepositoryConfig

FILE_NAME = ".prparty.toml"
_TOO_LARGE = f"it is larger than {limits.CONFIG_BYTES:,} bytes"


def read_config(base: Tree) -> RepositoryConfig:
    try:
        return _parse(decode(base.read(FILE_NAME, limits.CONFIG_BYTES) or b""))
    except (TooLarge, ValueError) as error:
        problem = _TOO_LARGE if isinstance(error, TooLarge) else error
        raise BadInput(f"{FILE_NAME} in the base revision: {problem}") from None


def fail_broken_config(change: Change) -> None:
    """The change's own version is not obeyed. But once merged, a broken one would stop every review."""
    for file in readable_files(change):
        if file.path == FILE_NAME and not file.hunks_only:
            try:
                _parse(file.after)
            except ValueError as error:
                file.status, file.reason = FileStatus.FILE_STATUS_FAILED, f"it would stop later reviews: {error}"
                for field in ("before", "after", "hunks"):
                    file.ClearField(field)


def _parse(text: str) -> RepositoryConfig:
    if not text:
        return RepositoryConfig()
    if len(text) > limits.CONFIG_BYTES:
        raise ValueError(_TOO_LARGE)

    from prparty.context.config.schema import parse_config  # pydantic is slow to import

    return parse_config(text)
