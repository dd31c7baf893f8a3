"""Review and evaluation through each way in, with no model. These figures have no target."""

import httpx

from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest
from tests.benchmarks.bench import LARGE, SMALL, USUAL, Figure
from tests.benchmarks.gateways import over_grpc, over_http, unseen, warm_gateway


def survey(bench):
    """The command, gRPC and HTTP, in one process and in eight, on 100, 400 and 10,000 lines."""
    yield _line(
        bench,
        "The command",
        lambda change: bench.review(change)[0].seconds,
        lambda change: bench.evaluate(change)[0].seconds,
    )
    for processes, topology in ((1, "one process"), (8, "eight processes")):
        with warm_gateway(bench, processes=processes) as gateway:
            yield from _served(bench, gateway, topology)


def _served(bench, gateway, topology):
    def by_grpc(request):
        return gateway.run(lambda client: over_grpc(client, request)).seconds

    with httpx.Client(trust_env=False) as http:
        for name, send in (("gRPC", by_grpc), ("HTTP", lambda request: over_http(http, gateway, request))):
            yield _line(
                bench,
                f"{name}, {topology}",
                lambda change, send=send: send(ReviewRequest(change=change.whole)),
                lambda change, send=send: send(EvaluateRequest(change=change.whole)),
            )


def _line(bench, name, review, evaluate):
    def each_size(work):  # the large change is too large for any cache, so one will do for all
        changes = unseen(bench, SMALL), unseen(bench, USUAL), bench.project.change(*LARGE)
        return ", ".join(f"{work(change):.2f}" for change in changes)

    result = f"review {each_size(review)} s; evaluation {each_size(evaluate)} s"
    return Figure(f"{name}; 100, 400 and 10,000 lines", result)
