"""The words and figures that every evaluation report uses. Each format escapes them."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from prparty.domain.council import ACTUAL_TIME, AGENTS, DEBT, IDEAL_TIME, IMPACT, METRICS, ROUNDS, SCALES, Scale
from prparty.domain.words import word
from prparty.reports.text import counted
from prparty.reports.wording import gap_text, usage_text
from prparty.v1.evaluation_pb2 import (
    Agent,
    AgentTurn,
    Agreement,
    Basis,
    Confidence,
    Disagreement,
    Evaluation,
    Metric,
    RangeEvaluation,
)

MISSING = "missing"
NO_DISCUSSION = "No model is set, so there was no discussion. Each metric comes from a formula over the evidence."
_AGREEMENTS = {
    Agreement.AGREEMENT_FULL: "Agrees",
    Agreement.AGREEMENT_PARTIAL: "Partly agrees",
    Agreement.AGREEMENT_NONE: "Disagrees",
}
COLUMNS = ("Overall", "Quality", "Code", "Simplicity", "Tests", "Impact", "Ideal h", "Actual h", "Debt h")


class Point(NamedTuple):
    """One thing that an agent said, beside its position."""

    label: str
    text: str


def agent_name(agent: Agent.ValueType) -> str:
    return AGENTS.get(agent, "Unknown agent")


def round_name(number: int) -> str:
    return f"Round {number}: {ROUNDS.get(number, 'Discussion')}"


def title(evaluation: Evaluation) -> str:
    return evaluation.description.title or "Evaluation"


def commit(evaluation: Evaluation) -> str:
    return evaluation.description.head[:8]


def day(evaluation: Evaluation) -> str:
    return evaluation.description.date[:10]


def facts(evaluation: Evaluation) -> list[str]:
    files = evaluation.evidence.files
    added, removed = sum(file.added_lines for file in files), sum(file.removed_lines for file in files)
    size = f"{counted(len(files), 'file')}, +{added:,} -{removed:,}" if files else ""
    return list(filter(None, (commit(evaluation), day(evaluation), size)))


def figure(value: float | None) -> str:
    return MISSING if value is None else f"{round(value, 1) + 0.0:,.1f}"  # adding zero drops the sign of -0.0


def tone(value: float | None, scale: Scale | None = None) -> str:
    """One of "strong", "fair" or "weak", by the figure as shown. Hours and impact are neither good nor bad."""
    if value is None or (scale and (scale.in_hours or scale is IMPACT)):
        return ""
    return "strong" if round(value, 1) >= 8 else "fair" if round(value, 1) >= 6 else "weak"


def amount(scale: Scale, value: float) -> str:
    sign = "+" if scale is DEBT and round(value, 1) > 0 else ""
    return sign + figure(value) + (" h" if scale.in_hours else "")


def scores(evaluation: Evaluation) -> dict[str, float | None]:
    found = {
        "Overall": evaluation.overall_score if evaluation.HasField("overall_score") else None,
        "Quality": evaluation.quality_score if evaluation.HasField("quality_score") else None,
    }
    if evaluation.HasField("quality_opinion"):
        found["Opinion"] = evaluation.quality_opinion.value
    return found


def metrics(evaluation: Evaluation) -> list[tuple[Scale, Metric | None]]:
    return [(scale, evaluation.metrics.get(scale.name)) for scale in METRICS]


def row(evaluation: Evaluation) -> list[float | None]:
    """The figures under COLUMNS."""
    return [*list(scores(evaluation).values())[:2], *(metric and metric.value for _, metric in metrics(evaluation))]


def standing(metric: Metric) -> str:
    """How far to trust it: "measured", or "high confidence"."""
    if metric.basis != Basis.BASIS_AGREED:
        return word(Basis, metric.basis)
    return f"{word(Confidence, metric.confidence)} confidence" if metric.confidence else "one view"


def grounds(scale: Scale, metric: Metric) -> str:
    if not metric.HasField("spread"):
        return metric.figures
    values = [view.value for view in metric.views]
    unit = " h" if scale.in_hours else ""
    if min(values) == max(values):
        return f"{len(values)} views of {values[0]:g}{unit}, no spread"
    spread = f"{'scaled ' if scale.in_hours else ''}spread {metric.spread:.1f}"
    return f"{len(values)} views from {min(values):g} to {max(values):g}{unit}, {spread}"


def points(turn: AgentTurn) -> Iterator[Point]:
    yield from (Point(f"Answers {agent_name(each.to)}", each.text) for each in turn.answers)
    yield from (Point(f"Objects to {agent_name(each.to)}", each.text) for each in turn.objections)
    yield from (Point("Observes", text) for text in turn.observations)
    for concern in turn.concerns:
        place = concern.file and f" (`{concern.file}{f':{concern.line}' if concern.line else ''}`)"
        yield Point("Concern" if turn.round == 1 else "Overlooked", concern.text + place)
    yield from (Point(f"Asks {agent_name(each.to)}", each.text) for each in turn.questions)
    if turn.agreement in _AGREEMENTS:
        yield Point(_AGREEMENTS[turn.agreement], turn.agreement_reason)


def own_figures(turn: AgentTurn) -> list[str]:
    """Those that carry its weight, then its confidence."""
    own = [scale for scale in SCALES.values() if turn.agent in scale.weights and scale.name in turn.metrics]
    return [*(f"{scale.short} {amount(scale, turn.metrics[scale.name])}" for scale in own), f"{turn.confidence}% sure"]


def dispute_title(disagreement: Disagreement) -> str:
    scale = SCALES.get(disagreement.metric)
    return " and ".join(map(agent_name, disagreement.between)) + (f", on {scale.short}" if scale else "")


def cost(evaluation: Evaluation) -> str:
    spent = usage_text(evaluation.usage)
    return f"{evaluation.model}: {spent or 'nothing spent'}" if evaluation.model else "No model, no cost"


def remark(evaluation: Evaluation) -> str:
    """Why it has no scores, or why they are not whole; otherwise empty."""
    if evaluation.unscored_reason:
        return f"Not scored: {evaluation.unscored_reason}"
    return "" if evaluation.complete else f"Incomplete: {'; '.join(map(gap_text, evaluation.gaps))}"


def totals(result: RangeEvaluation) -> dict[str, str]:
    """Over the commits that have both scores."""
    scored = [each for each in result.evaluations if each.HasField("overall_score")]
    if not scored:
        return {}
    hours = (IDEAL_TIME, ACTUAL_TIME, DEBT)
    return {
        "Mean overall": figure(fmean(each.overall_score for each in scored)),
        "Mean quality": figure(fmean(each.quality_score for each in scored)),
        **{scale.label: amount(scale, sum(each.metrics[scale.name].value for each in scored)) for scale in hours},
    }


def range_facts(result: RangeEvaluation) -> list[str]:
    every = result.evaluations
    counts = {
        "not scored": sum(bool(each.unscored_reason) for each in every),
        "incomplete": sum(not each.complete for each in every),
        "from an earlier run": result.resumed,
    }
    return [counted(len(every), "commit"), *(f"{number:,} {what}" for what, number in counts.items() if number)]


def range_method(result: RangeEvaluation) -> str:
    if model := next((each.model for each in result.evaluations if each.model), ""):
        return f"Agreed by the council, with {model}. This run: {usage_text(result.usage) or 'nothing spent'}."
    return (
        "With no model: code quality, simplicity and tests are measured where the code can be parsed; "
        "impact, time and debt are estimated."
    )
