from prparty.domain.changes import is_large
from prparty.runtime.workers import run_job
from prparty.search.engine.registry import built_in_rules
from prparty.search.engine.runner import rules_for, run_rules
from prparty.v1.search_pb2 import RunRulesRequest, RunRulesResponse, SearchPackRequest, SearchPackResponse


class SearchService:
    def warm_up(self) -> None:
        built_in_rules()

    async def run_rules(self, request: RunRulesRequest) -> RunRulesResponse:
        paths = set(request.paths)
        large = is_large(file for file in request.change.files if file.path in paths)
        return await run_job(_run_rules, request, large=large)

    async def search_pack(self, request: SearchPackRequest) -> SearchPackResponse:
        from prparty.search.model_search import search_pack  # a review with no model loads no HTTP client

        return await search_pack(request)


def _run_rules(request: RunRulesRequest) -> RunRulesResponse:
    candidates, gaps = run_rules(request.change, list(request.paths), rules_for(request.change.config))
    return RunRulesResponse(candidates=candidates, gaps=gaps)
