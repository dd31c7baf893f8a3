"""How large a change may be. docs/limits.md states these for users."""

from prparty.runtime.errors import PastLimit

MEGABYTE = 1 << 20

# Past one of these, the whole change is refused.
CHANGED_FILES = 5_000
LISTED_FILES = 100_000  # skipped ones included
CHANGED_LINES = 150_000
TOTAL_BYTES = 96 * MEGABYTE  # both sides of every file that is reviewed, or a patch
CONFIG_BYTES = 100_000
PATCH_LINES = 1_500_000  # context included
PATCHED_FILE_LINES = 3_000_000  # a few bytes of patch can name any line, and the lines above it take memory

# Past one of these, the file fails and the rest is reviewed.
FILE_BYTES = 4 * MEGABYTE
LINE_CHARACTERS = 100_000
NESTING = 200  # brackets in program code; rules take time to the square or the cube of the depth

# Related files are a help, so past these they are left out.
RELATED_FILES = 2_000
RELATED_FILE_BYTES = MEGABYTE // 2
RELATED_BYTES = 24 * MEGABYTE


def refuse_past(limit: int, amount: int, unit: str) -> None:
    if amount > limit:
        raise PastLimit(
            f"the change has more than {limit:,} {unit}; review it in parts, or ignore paths in .prparty.toml"
        )


FOLLOWED_BYTES = 4 * MEGABYTE  # of changed code, both sides, whose imports and names are followed
