from prparty.search.engine.registry import built_in_rules
from prparty.search.rule_jobs import search_by_rules
from prparty.v1.search_pb2 import RunRulesRequest, RunRulesResponse, SearchPackRequest, SearchPackResponse


class SearchService:
    def warm_up(self) -> None:
        built_in_rules()

    async def run_rules(self, request: RunRulesRequest) -> RunRulesResponse:
        return await search_by_rules(request)

    async def search_pack(self, request: SearchPackRequest) -> SearchPackResponse:
        from prparty.search.model_search import search_pack  # a review with no model loads no HTTP client

        return await search_pack(request)
