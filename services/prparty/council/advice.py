"""What the evidence alone recommends."""

from prparty.domain.council import TANGLED_PATHS, untested
from prparty.reports.wording import location, some_of
from prparty.v1.evaluation_pb2 import Evidence, Recommendation

_MOST_OF_A_KIND = 3


def advice(evidence: Evidence) -> list[Recommendation]:
    texts = [
        f"{finding.title.rstrip('.')}, at `{location(finding)}`. {finding.suggested_fix}".strip()
        for finding in evidence.findings[:_MOST_OF_A_KIND]
    ]
    if names := [f"`{function.name}`" for function in untested(evidence)]:
        texts.append(f"Add tests that reach {some_of(names)}.")
    tangled = [each for each in evidence.functions if each.after.paths > max(TANGLED_PATHS, each.before.paths)]
    texts += [f"Split `{each.name}`, which now has {each.after.paths} paths." for each in tangled[:_MOST_OF_A_KIND]]
    return [Recommendation(text=text) for text in texts]
