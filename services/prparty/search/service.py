from prparty.runtime.deadlines import in_thread
from prparty.search.engine.registry import built_in_rules
from prparty.search.engine.runner import rules_for, run_rules
from prparty.v1.search_pb2 import RunRulesRequest, RunRulesResponse, SearchPackRequest, SearchPackResponse


class SearchService:
    def warm_up(self) -> None:
        built_in_rules()

    async def run_rules(self, request: RunRulesRequest) -> RunRulesResponse:
        rules = rules_for(request.change.config)
        candidates, gaps = await in_thread(run_rules, request.change, list(request.paths), rules)
        return RunRulesResponse(candidates=candidates, gaps=gaps)

    async def search_pack(self, request: SearchPackRequest) -> SearchPackResponse:
        from prparty.search.model_search import search_pack  # a review with no model loads no HTTP client

        return await search_pack(request)
