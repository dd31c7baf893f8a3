"""Evaluations on a terminal."""

from typing import Self

from rich.text import Text

from prparty.domain.council import AGENTS, Scale
from prparty.reports.evaluation import wording
from prparty.reports.terminal.progress import Progress
from prparty.reports.terminal.screen import Screen, line, words
from prparty.reports.text import counted
from prparty.reports.wording import gap_text
from prparty.v1.evaluation_pb2 import AgentTurn, Evaluation, EvaluationStart, RangeEvaluation
from prparty.v1.event_pb2 import Event

_COLOURS = dict(zip(AGENTS, ("yellow", "green", "bright_blue", "magenta", "cyan"), strict=True))
_INDENT = "   "
_LABEL_WIDTH = 28


class EvaluationView:
    """A context manager. The evaluation goes to stdout, and progress to stderr."""

    def __init__(self) -> None:
        self._screen, self._progress = Screen(), Progress()

    def __enter__(self) -> Self:
        self._progress.show("Reading the change")
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.hide()

    def show(self, event: Event) -> None:
        self._progress.hide()
        show_event(self._screen, event)
        if not event.HasField("evaluation_complete"):
            self._progress.show("Measuring" if event.HasField("evaluation_start") else "The council is in session")


def show_event(screen: Screen, event: Event) -> None:
    match event.WhichOneof("kind"):
        case "evaluation_start":
            _start(screen, event.evaluation_start)
        case "round_start":
            screen.heading(line(wording.round_name(event.round_start.number), "bold"))
        case "agent_complete":
            _turn(screen, event.agent_complete)
        case "evaluation_complete":
            _end(screen, event.evaluation_complete)


def _start(screen: Screen, start: EvaluationStart) -> None:
    screen.heading(line("THE COUNCIL", "bold"))
    screen.space()
    if start.description.title:
        screen.write(line(start.description.title, "bold"), indent=_INDENT)
    size = f"{counted(start.files, 'file')}, +{start.added_lines:,} -{start.removed_lines:,}"
    screen.write(line(screen.dotted(start.description.head[:8], size, start.model), "dim"), indent=_INDENT)


def _turn(screen: Screen, turn: AgentTurn) -> None:
    colour = _COLOURS.get(turn.agent, "default")
    gutter = line(f" {screen.glyphs.gutter} ", colour)
    aside = "absent" if turn.absent else screen.dotted(*wording.own_figures(turn))
    screen.space()
    screen.write(line(wording.agent_name(turn.agent), f"bold {colour}"), "  ", line(aside, "dim"), indent=gutter)
    screen.write(words(turn.absence_reason or turn.position), indent=gutter)
    for point in wording.points(turn):
        screen.write(line(f"{point.label}: ", "dim"), words(point.text), indent=gutter + "  ", hang=gutter + "    ")


def _end(screen: Screen, result: Evaluation) -> None:
    if result.unscored_reason:
        screen.space()
        screen.write(line(f"{wording.remark(result)}."), indent=_INDENT)
        return
    _metrics(screen, result)
    if result.disagreements:
        screen.heading(line("Still in dispute", "bold"))
    for each in result.disagreements:
        screen.space()
        screen.write(line(f"{wording.dispute_title(each)}: ", "bold"), words(each.point), indent=_INDENT)
        screen.write(line("Settled by: ", "dim"), words(each.settled_by), indent=_INDENT)
    if result.recommendations:
        screen.heading(line("Recommendations", "bold"))
        screen.space()
    for advice in result.recommendations:
        by = line(f" ({wording.agent_name(advice.agent)})" if advice.agent else "", "dim")
        screen.write(words(advice.text), by, indent=" - ", hang=_INDENT)
    screen.heading(line("Scores", "bold") if result.complete else line("Scores, incomplete", "bold magenta"))
    screen.space()
    for name, value in wording.scores(result).items():
        screen.row(_INDENT, name.ljust(_LABEL_WIDTH), _score(value, 8), "  ", _bar(screen, value))
    screen.space()
    for gap in result.gaps:
        screen.write(line(gap_text(gap), "magenta"), indent=" ! ", hang=_INDENT)
    screen.write(line(f"{wording.cost(result)}. {result.notice}", "dim"), indent=_INDENT)


def _metrics(screen: Screen, result: Evaluation) -> None:
    screen.heading(line("Metrics", "bold"))
    screen.space()
    for scale, metric in wording.metrics(result):
        label = scale.label.ljust(_LABEL_WIDTH)
        if metric is None:
            screen.row(_INDENT, label, line(wording.MISSING.rjust(8), "magenta"))
            continue
        value = line(wording.amount(scale, metric.value).rjust(8), "bold")
        bar = _bar(screen, None if scale.in_hours else metric.value, scale)
        screen.row(_INDENT, label, value, "  ", bar, "  ", wording.standing(metric))
        if grounds := wording.grounds(scale, metric):
            screen.write(words(grounds, "dim"), indent=_INDENT + "  ")
    if not result.model:
        screen.space()
        screen.write(line(wording.NO_DISCUSSION, "dim"), indent=_INDENT)


def show_table(result: RangeEvaluation) -> None:
    screen = Screen()
    screen.heading(line("THE COUNCIL", "bold"), "  ", line(screen.dotted(result.title, *wording.range_facts(result))))
    if not result.evaluations:
        return
    screen.space()
    headings = ("overall", "quality", "code", "simple", "tests", "impact", "ideal", "actual", "debt")
    widths = [max(len(heading), 5) + 1 for heading in headings]
    screen.row(line("commit  " + "".join(map(str.rjust, headings, widths)) + "  title", "dim"))
    room = max(20, screen.console.width - sum(widths) - 10)
    for each in result.evaluations:
        values = wording.row(each)
        cells = [line(("-" if v is None else wording.figure(v)).rjust(w)) for v, w in zip(values, widths, strict=True)]
        title = line(wording.title(each))
        title.truncate(room, overflow="crop" if screen.console.options.ascii_only else "ellipsis")
        cells[0].stylize(_tone(values[0]))
        screen.row(line(wording.commit(each), "dim"), *cells, "  ", title)
        if remark := wording.remark(each):
            screen.write(line(remark, "dim" if each.complete else "magenta"), indent=" " * 10)
    screen.space()
    screen.write(line(screen.dotted(*(f"{name} {value}" for name, value in wording.totals(result).items())), "bold"))
    screen.write(line(f"{wording.range_method(result)} {result.notice}", "dim"))


def _tone(value: float | None, scale: Scale | None = None) -> str:
    return {"strong": "green", "fair": "yellow", "weak": "red"}.get(wording.tone(value, scale), "default")


def _score(value: float | None, width: int) -> Text:
    return line(wording.figure(value).rjust(width), f"bold {_tone(value)}")


def _bar(screen: Screen, value: float | None, scale: Scale | None = None) -> Text:
    if value is None:
        return line(" " * 10)
    full = round(value)
    return line(screen.glyphs.full * full, _tone(value, scale)) + line(screen.glyphs.empty * (10 - full), "dim")
