"""Finds the folders that ship with the package."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).parent.parent


def asset_folder(name: Literal["prompts", "fixtures"]) -> Path:
    """A wheel holds the folder inside the package; a checkout holds it at the root."""
    packaged = _PACKAGE / name
    return packaged if packaged.is_dir() else _PACKAGE.parent.parent / name
