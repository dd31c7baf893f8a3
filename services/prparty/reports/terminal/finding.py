"""One finding: the blow, the place, the voice, the code, the plain explanation and the fix."""

from textwrap import dedent

from rich.text import Text

from prparty.domain.words import word
from prparty.reports import wording
from prparty.reports.terminal.colours import SEVERITY_COLOURS
from prparty.reports.terminal.screen import Screen, line, words
from prparty.reports.text import inert
from prparty.v1.finding_pb2 import Finding, Severity


def show_finding(screen: Screen, finding: Finding, *, blow: bool = False, voice: str = "") -> None:
    colour = SEVERITY_COLOURS[finding.severity]
    severity = word(Severity, finding.severity)
    gutter = line(f"{screen.glyphs.gutter} ", colour)
    badge = f"{wording.action_name(finding.action)} -{finding.damage}" if blow and finding.damage else severity

    screen.space()
    screen.write(line(badge.upper(), f"bold {colour}"), "  ", words(finding.title, "bold"), indent=gutter)
    screen.row(gutter, line(wording.location(finding), "underline"))
    labels = screen.dotted("" if badge == severity else severity, *wording.labels(finding))
    screen.write(line(labels, "dim"), indent=gutter)
    if voice:
        screen.row(gutter)
        screen.write(quoted(screen, voice), indent=gutter)
    if finding.code_snippet:
        screen.row(gutter)
        _show_code(screen, finding, finding.code_snippet, "-" if finding.quotes_removed_code else "", gutter)
    screen.row(gutter)
    if details := wording.details(finding):
        screen.write(words(details), indent=gutter)
    if not finding.validated:
        screen.write(line(wording.UNVALIDATED, "magenta"), indent=gutter)
    if finding.suggested_fix:
        screen.write(line("Fix: ", "bold green"), words(finding.suggested_fix), indent=gutter)
    if finding.replacement:
        screen.row(gutter)
        _show_code(screen, finding, finding.replacement, "+", gutter)


def show_briefly(screen: Screen, finding: Finding) -> None:
    severity = line(f"  {word(Severity, finding.severity):<9}", SEVERITY_COLOURS[finding.severity])
    place = line(wording.location(finding), "dim")
    screen.write(words(finding.title), "  ", place, indent=severity, hang=" " * len(severity))


def quoted(screen: Screen, speech: str) -> Text:
    opening, closing = screen.glyphs.quotes[0], screen.glyphs.quotes[1]
    return words(f"{opening}{speech.strip()}{closing}", "italic")


def _show_code(screen: Screen, finding: Finding, code: str, sign: str, gutter: Text) -> None:
    """With a sign, the lines are not in the new file, and so have no numbers."""
    rows = _highlighted(screen, dedent(inert(code).expandtabs(4)).rstrip("\n"), finding.file).split(allow_blank=True)
    digits = len(str(finding.line_start + len(rows))) + 1
    style = {"+": "green", "-": "red"}.get(sign, "dim")

    def margin(mark: object) -> Text:
        return Text.assemble(gutter, line(f"{mark:>{digits}} {screen.glyphs.margin} ", style))

    for number, row in enumerate(rows, finding.line_start):
        screen.write_code(row, indent=margin(sign or number), hang=margin(""))
    if not sign and finding.line_start + len(rows) <= finding.line_end:
        screen.row(margin(""), line(f"... to line {finding.line_end}", "dim"))


def _highlighted(screen: Screen, code: str, path: str) -> Text:
    if not screen.coloured:
        return Text(code)
    from rich.syntax import Syntax  # loads Pygments, which a pipe has no use for

    text = Syntax(code, path.rpartition(".")[2].lower(), theme="ansi_dark").highlight(code)
    text.remove_suffix("\n")
    return Text(text.plain, spans=text.spans)
