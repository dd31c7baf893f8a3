"""Turns the agents' views into metrics, and the metrics into scores."""

from collections.abc import Mapping

from prparty.domain.council import (
    ACTUAL_TIME,
    AGENTS,
    COVERAGE,
    DEBT,
    IDEAL_TIME,
    IMPACT,
    OPINION,
    QUALITY,
    SCALES,
    SIMPLICITY,
    Scale,
)
from prparty.v1.evaluation_pb2 import Basis, Confidence, Disagreement, Metric, Round, View

_HIGH_CONFIDENCE_BELOW = 2.0
_LOW_CONFIDENCE_ABOVE = 3.5
_SMALLEST_HOURS_SCALE = 4  # or half an hour against none would count as total disagreement
_SHARED_WEIGHTS = {QUALITY.name: 0.25, SIMPLICITY.name: 0.20, COVERAGE.name: 0.20, IMPACT.name: 0.15}
_SETTLED_BY = {
    QUALITY.name: "Reproduce or rule out the faults that the lower view names.",
    SIMPLICITY.name: "Compare the paths and nesting of the changed functions, before and after.",
    COVERAGE.name: "Run the tests with a coverage tool over the changed lines.",
    IMPACT.name: "Ask who uses the change, and how often.",
    IDEAL_TIME.name: "Compare with similar work whose hours are known.",
    ACTUAL_TIME.name: "Give the real hours.",
    DEBT.name: "List the follow-up work, and estimate each item.",
    OPINION.name: "Decide which of the other metrics matters most for this change.",
}


def consensus(last: Round) -> dict[str, Metric]:
    """A metric that no agent with a weight gave is left out."""
    metrics = {}
    for name, scale in SCALES.items():
        views = [
            View(agent=turn.agent, value=turn.metrics[name], weight=scale.weights.get(turn.agent, 0))
            for turn in last.turns
            if not turn.absent and name in turn.metrics
        ]
        if weight := sum(view.weight for view in views):
            mean = sum(view.value * view.weight for view in views) / weight
            metrics[name] = Metric(value=round(mean, 2), basis=Basis.BASIS_AGREED, views=views)
            if len(views) > 1:
                spread = _spread(scale, [view.value for view in views])
                metrics[name].spread, metrics[name].confidence = round(spread, 2), _confidence(spread)
    return metrics


def _spread(scale: Scale, values: list[float]) -> float:
    spread = max(values) - min(values)
    if scale.in_hours:
        spread *= 10 / max(_SMALLEST_HOURS_SCALE, *map(abs, values))
    return round(spread, 9)  # 8.2 - 6.2 is 2, not just under it


def _confidence(spread: float) -> Confidence.ValueType:
    if spread < _HIGH_CONFIDENCE_BELOW:
        return Confidence.CONFIDENCE_HIGH
    return Confidence.CONFIDENCE_LOW if spread > _LOW_CONFIDENCE_ABOVE else Confidence.CONFIDENCE_MEDIUM


def disagreements(last: Round, metrics: Mapping[str, Metric]) -> list[Disagreement]:
    """Those that agents declare, then any metric of low confidence that none of them mentions."""
    declared = [dispute for turn in last.turns for dispute in turn.disputes]
    # Both sides may declare one dispute.
    found = list({(frozenset(each.between), each.metric): each for each in declared}.values())
    for name, metric in metrics.items():
        if metric.confidence == Confidence.CONFIDENCE_LOW and all(each.metric != name for each in declared):
            low, *_, high = sorted(metric.views, key=lambda view: view.value)
            point = f"{AGENTS[low.agent]} gives {low.value:g}, and {AGENTS[high.agent]} gives {high.value:g}."
            between = [low.agent, high.agent]
            found.append(Disagreement(between=between, metric=name, point=point, settled_by=_SETTLED_BY[name]))
    return found


def quality_score(values: Mapping[str, float]) -> float | None:
    if not values.keys() >= {*_SHARED_WEIGHTS, DEBT.name}:
        return None
    return round(_shared(values) + 0.20 * (10 if values[DEBT.name] <= 0 else 7), 2)


def overall_score(values: Mapping[str, float]) -> float | None:
    if not values.keys() >= {*_SHARED_WEIGHTS, DEBT.name, IDEAL_TIME.name, ACTUAL_TIME.name}:
        return None
    pace = 10 * min(1, values[IDEAL_TIME.name] / values[ACTUAL_TIME.name])
    thrift = min(max(10 - values[DEBT.name] / 5, 0), 10)
    return round(_shared(values) + 0.10 * pace + 0.10 * thrift, 2)


def _shared(values: Mapping[str, float]) -> float:
    return sum(weight * values[name] for name, weight in _SHARED_WEIGHTS.items())
