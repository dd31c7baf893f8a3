"""How the interpreter is set up, for a command, a server and a worker."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """Start-up makes many objects and no garbage. With this, a small review ends before the first collection."""
    gc.set_threshold(200_000, 5, 5)


def collect_promptly() -> None:
    """For a server that has started. Python collects by the count of objects, and a few can hold a whole change."""
    gc.freeze()  # what is loaded by now stays, so no collection need walk it again
    gc.set_threshold(5_000, 5, 5)


@contextmanager
def exit_quickly() -> Iterator[None]:
    """After a SystemExit, threads and exit handlers finish as usual, but no object is freed one by one.

    That would take a twentieth of a small review, and far longer after a large one.
    """
    status = None

    def leave() -> None:
        if isinstance(status, int):
            try:
                sys.stdout.flush()
                sys.stderr.flush()
            except (OSError, ValueError, AttributeError):
                if not status:
                    return  # the interpreter reports the broken stream, and fails
            os._exit(status)

    atexit.register(leave)  # first, so that it runs last
    try:
        yield
    except SystemExit as ending:
        status = ending.code
        raise


def log_only_when_debugging() -> None:
    debugging = bool(os.environ.get("PRPARTY_DEBUG"))
    logging.getLogger().addHandler(logging.StreamHandler() if debugging else logging.NullHandler())
