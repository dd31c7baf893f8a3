"""The review as it happens, for a terminal or a pipe."""

from prparty.reports.terminal.view import TerminalView

__all__ = ["TerminalView"]
