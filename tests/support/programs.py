"""Outside programs that some tests need."""

import os
import shutil

import pytest


def program(*names):
    """The path of the first that is installed. Without one the test is skipped, except in CI, where it fails."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    missing = f"{names[0]} is not on PATH"
    return pytest.fail(missing) if os.environ.get("CI") else pytest.skip(missing)
