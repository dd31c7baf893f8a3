"""A line on stderr that says what is being waited for. It is drawn only on a terminal, and leaves no trace."""

import time

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from prparty.reports.terminal.screen import line


class Progress:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._spinner = Spinner("line" if self._console.options.ascii_only else "dots")
        self._started = time.monotonic()
        self._doing = ""
        self._live: Live | None = None

    def show(self, doing: str) -> None:
        self._doing = doing
        if self._live is None and self._console.is_interactive:
            # Results go to stdout, which may be a file, so they must not be drawn into this console.
            self._live = Live(self, console=self._console, transient=True, redirect_stdout=False, refresh_per_second=10)
            self._live.start(refresh=True)

    def hide(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None

    def __rich__(self) -> Spinner:
        seconds = int(time.monotonic() - self._started)
        self._spinner.update(text=Text.assemble(line(self._doing), line(f"  {seconds} s" if seconds else "", "dim")))
        return self._spinner
