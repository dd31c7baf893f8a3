"""The rows that time the council."""

from statistics import mean

from prparty.v1.request_pb2 import EvaluateRequest
from tests.benchmarks.bench import USUAL, Figure
from tests.benchmarks.gateways import over_grpc, slow_gateway, unseen

_COMMITS = 200
_SAMPLED = 20


def council(bench):
    """Three rounds with the slow model, and with --history, a range of 200 commits beside a run for each."""
    request = EvaluateRequest(change=unseen(bench, USUAL).whole)
    timing = slow_gateway(bench).run(lambda client: over_grpc(client, request))
    share = timing.seconds / bench.options.delay
    result = f"{share:.2f} T, in {timing.result.usage.calls} calls"
    yield Figure("The council's three rounds on 400 lines, warm gateway", result, "3.3 T", share <= 3.3)
    if bench.options.history:
        yield _range(bench, bench.options.history)


def _range(bench, folder):
    whole, result = bench.command("evaluate", "--repo", folder, "--count", _COMMITS, "--first-parent")
    evaluations, singles = result["evaluations"], []
    for evaluation in evaluations[:: _COMMITS // _SAMPLED]:
        cost, single = bench.command("evaluate", evaluation["description"]["head"], "--repo", folder)
        assert single["metrics"] == evaluation["metrics"]
        singles.append(cost.seconds)
    share = whole.seconds / (mean(singles) * len(evaluations))
    result = f"{share:.2f} of the time: {whole.seconds:.1f} s, against {mean(singles):.2f} s for each"
    return Figure(f"{len(evaluations)} commits as a range, against a run for each", result, "0.2", share <= 0.2)
