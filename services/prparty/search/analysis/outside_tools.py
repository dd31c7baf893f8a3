"""Runs the linters that are installed with PR Party, out of reach of any repository's configuration."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from prparty.runtime.errors import PrPartyError

_SECONDS = 25  # within the stage's deadline


def run_tool(name: str, arguments: list[str], files: Mapping[str, str], *, ok: tuple[int, ...] = (0,)) -> str:
    """What the tool prints when run in a fresh folder that holds only `files`. Any status outside `ok` raises.

    The caller makes up the files' names: a reviewed path could name the tool's configuration.
    """
    import sysconfig
    import tempfile

    program = Path(sysconfig.get_path("scripts"), name)
    environment = {key: value for key, value in os.environ.items() if key in ("PATH", "SYSTEMROOT")}
    with tempfile.TemporaryDirectory(prefix="prparty-") as folder:
        for file_name, text in files.items():
            Path(folder, file_name).write_bytes(text.encode())
        try:
            done = subprocess.run(
                [program if program.exists() else name, *arguments],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise PrPartyError(f"{name} could not be run ({type(error).__name__})") from error
    if done.returncode not in ok:
        raise PrPartyError(f"{name} ended with status {done.returncode}")
    return done.stdout.decode(errors="replace")
