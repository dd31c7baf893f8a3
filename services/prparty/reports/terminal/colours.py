"""Only the terminal's own palette is used, so the view suits a light theme as well as a dark one."""

from collections import defaultdict

from prparty.v1.finding_pb2 import Character, Severity
from prparty.v1.review_pb2 import Verdict

CHARACTER_COLOURS = defaultdict(
    lambda: "default",
    {
        Character.CHARACTER_AEGIS: "yellow",
        Character.CHARACTER_SCHEMA: "bright_blue",
        Character.CHARACTER_PIXEL: "magenta",
        Character.CHARACTER_ATLAS: "green",
        Character.CHARACTER_ECHO: "cyan",
        Character.CHARACTER_CODEX: "bright_red",
    },
)
SEVERITY_COLOURS = defaultdict(
    lambda: "default",
    {
        Severity.SEVERITY_CRITICAL: "red",
        Severity.SEVERITY_HIGH: "red",
        Severity.SEVERITY_MEDIUM: "yellow",
        Severity.SEVERITY_LOW: "bright_blue",
    },
)
VERDICT_COLOURS = defaultdict(
    lambda: "magenta",
    {Verdict.VERDICT_APPROVED: "green", Verdict.VERDICT_CHANGES_REQUIRED: "yellow", Verdict.VERDICT_BLOCKED: "red"},
)
