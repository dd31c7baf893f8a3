"""Where the marks of each chart go. Positions are percentages, so that a chart fits any width."""

from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from prparty.domain.council import AGENTS, COVERAGE, DEBT, QUALITY, SIMPLICITY, Scale
from prparty.reports.evaluation import wording
from prparty.v1.evaluation_pb2 import Agent, Evaluation

_LONGEST_MEAN = 15  # commits
_APART = 2.2  # percent of the height, between the lines of agents who agree


class Axis(NamedTuple):
    low: float
    high: float

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2) if self.high > self.low else 50

    def down(self, value: float) -> float:
        return round(100 - self.at(value), 2)


class Mark(NamedTuple):
    x: float
    y: float
    label: str = ""


class Line(NamedTuple):
    marks: list[Mark]
    agent: Agent.ValueType = Agent.AGENT_UNSPECIFIED


class Chart(NamedTuple):
    title: str
    axis: Axis
    ticks: list[str]  # along the bottom, evenly spaced
    lines: list[Line]
    dots: list[Mark]


def axis_for(scale: Scale, result: Evaluation) -> Axis:
    """The metrics in hours share one, so that they can be compared by eye."""
    if not scale.in_hours:
        return Axis(scale.lowest, scale.highest)
    hours = [metric for each, metric in wording.metrics(result) if metric and each.in_hours]
    return _around_zero([view.value for metric in hours for view in metric.views])


def _around_zero(values: Sequence[float]) -> Axis:
    step = 10 ** max(0, len(str(int(max(map(abs, values), default=0)))) - 2) * 2
    return Axis(min([0, *values]) // step * step, (max([0, *values]) // step + 1) * step)


def movement(result: Evaluation, scale: Scale) -> Chart | None:
    """Each agent's view of one metric, round by round."""
    given = [turn for held in result.rounds for turn in held.turns if scale.name in turn.metrics]
    if not given:
        return None
    values = [turn.metrics[scale.name] for turn in given]
    close_up = Axis(max(scale.lowest, min(values) // 1 - 1), min(scale.highest, -(-max(values) // 1) + 1))
    axis, across = _around_zero(values) if scale.in_hours else close_up, Axis(1, len(result.rounds))
    lines = []
    for offset, agent in enumerate(AGENTS, -2):
        marks = [
            Mark(across.at(turn.round), round(axis.down(value) + offset * _APART, 2), _label(agent, turn.round, value))
            for turn, value in zip(given, values, strict=True)
            if turn.agent == agent
        ]
        lines += [Line(marks, agent)] if marks else []
    return Chart(scale.label, axis, [f"Round {held.number}" for held in result.rounds], lines, [])


def _label(agent: Agent.ValueType, number: int, value: float) -> str:
    return f"{AGENTS[agent]}, round {number}: {value:g}"


def trends(evaluations: Sequence[Evaluation]) -> list[Chart]:
    """Each score over time, with a running mean, and the debt as it piles up."""
    scored = sorted((each for each in evaluations if each.HasField("overall_score")), key=_moment)
    if len(scored) < 2:
        return []
    moments = list(map(_moment, scored))
    # Commits that share a date, as after a rebase, would lie on top of each other.
    by_time = len(set(moments)) * 2 > len(moments) + 1
    places = moments if by_time else list(range(len(scored)))
    across = Axis(places[0], places[-1])
    ticks = [wording.day(scored[0]), wording.day(scored[-1])]
    window = min(_LONGEST_MEAN, len(scored) // 8 + 1)

    def chart(title: str, axis: Axis, values: list[float], smooth: int) -> Chart:
        means = [fmean(values[max(0, index - smooth + 1) : index + smooth]) for index in range(len(values))]
        dots = [
            Mark(across.at(place), axis.down(value), f"{wording.figure(value)} · {wording.title(each)}")
            for place, value, each in zip(places, values, scored, strict=True)
        ]
        line = Line([Mark(dot.x, axis.down(mean)) for dot, mean in zip(dots, means, strict=True)])
        return Chart(title, axis, ticks, [line], dots)

    overall = [each.overall_score for each in scored]
    debt = list(accumulate(each.metrics[DEBT.name].value for each in scored))
    return [
        chart("Overall score", Axis(min(overall) // 2 * 2 - 2 * (min(overall) == 10), 10), overall, window),
        *(
            chart(scale.label, Axis(0, 10), [each.metrics[scale.name].value for each in scored], window)
            for scale in (QUALITY, SIMPLICITY, COVERAGE)
        ),
        chart("Debt so far, in hours", _around_zero(debt), debt, 1),
    ]


def _moment(evaluation: Evaluation) -> float:
    date = evaluation.description.date
    return datetime.fromisoformat(date).timestamp() if date else 0
