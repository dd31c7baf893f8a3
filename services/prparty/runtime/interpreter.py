"""How the interpreter is set up, for the command and for its workers."""

import gc
import logging
import os


def collect_rarely() -> None:
    """Start-up makes many objects and no garbage. With this, a small review ends before the first collection."""
    gc.set_threshold(200_000, 5, 5)


def log_only_when_debugging() -> None:
    debugging = bool(os.environ.get("PRPARTY_DEBUG"))
    logging.getLogger().addHandler(logging.StreamHandler() if debugging else logging.NullHandler())
