"""Findings made to order, and results made from them by the real services."""

import asyncio
from dataclasses import replace

from hypothesis import strategies as st

from prparty.domain.taxonomy import SUBCATEGORIES, parse_kind
from prparty.domain.words import from_word
from prparty.gateway.services import embedded
from prparty.runtime.errors import Unavailable
from prparty.v1.finding_pb2 import Finding, FindingSource, Severity, Trait
from tests.support.reviews import events_of

KINDS = [f"{category}/{name}" for category, names in SUBCATEGORIES.items() for name in names]
INJECTION = 'def find(db, request):\n    return db.execute(f"SELECT * FROM users WHERE id = {request.args[0]}")\n'


def finding(kind="correctness/logic", severity="medium", lines=(3, 3), **fields):
    category, subcategory = parse_kind(kind)
    defaults = {
        "id": f"{kind}@{lines[0]}",
        "fingerprint": f"{kind}@{lines[0]}",
        "source": FindingSource.FINDING_SOURCE_RULE,
        "rule": "some-rule",
        "file": "src/cart.py",
        "title": "The total skips the last item",
        "explanation": "The range stops one short. Customers are charged too little.",
        "code_snippet": "for index in range(len(items) - 1):",
        "suggested_fix": "Loop over `items` directly.",
        "validated": True,
        "confidence": 1.0,
    }
    return Finding(
        category=category,
        subcategory=subcategory,
        severity=from_word(Severity, severity),
        line_start=lines[0],
        line_end=lines[1],
        **defaults | fields,
    )


any_finding = st.builds(
    finding,
    kind=st.sampled_from(KINDS),
    severity=st.sampled_from(["low", "medium", "high", "critical"]),
    lines=st.tuples(st.integers(1, 60), st.integers(0, 70)).map(lambda pair: (pair[0], pair[0] + pair[1])),
    id=st.uuids().map(str),
    fingerprint=st.text("0123456789abcdef", min_size=8, max_size=8),
    file=st.sampled_from(["a.py", "b.py"]),
    traits=st.lists(st.sampled_from(Trait.values()), max_size=2),
    validated=st.sampled_from([True, True, True, False]),
)


class Down:
    """A service whose every call fails."""

    def __getattr__(self, name):
        async def fail(request):
            raise Unavailable("the service is down")

        return fail


def review_events(files, down=None, **options):
    """The events for a change that adds `files`, perhaps with one service down."""
    services = replace(embedded(), **({down: Down()} if down else {}))
    return asyncio.run(events_of({"README.md": "A shop.\n"}, files, services, **options))
