from hypothesis import given, settings
from hypothesis import strategies as st

from prparty.context.packs import build_packs
from prparty.context.service import ContextService
from prparty.llm.pack_parts import smaller_packs
from prparty.llm.pack_text import pack_text
from prparty.v1.change_pb2 import Change, ChangedFile, Hunk
from prparty.v1.context_pb2 import BuildPacksRequest, GatherRequest
from prparty.v1.pack_pb2 import PassageKind
from prparty.v1.source_pb2 import LocalRepository, Source

PADDING = "".join(f"\n\ndef unrelated_{n}():\n    return 'nothing to do with the change {n}'\n" for n in range(80))
TOKEN = "ghp_" + "q7Zk2LmX9vB4nR8tW1yC5dF3hJ6pS0aGeUiO"
STEPS = "".join(f"    step_{n} = {n}\n" for n in range(30))
ORDERS = f"from shop.money import to_cents\n{PADDING}\n\ndef order_total(order):\n{STEPS}    return order.price\n"
BASE = {
    "pyproject.toml": '[project]\ndependencies = ["flask>=3"]\n',
    "AGENTS.md": "Money is kept in whole cents.\n",
    "CONTRIBUTING.md": "# Set-up\nFork it.\n# Code style\n## Errors\nNever swallow one.\n# Conduct\nBe kind.\n",
    ".prparty.toml": '[[guidance]]\npaths = ["shop/"]\ntext = "Watch rounding."\n'
    '[[guidance]]\npaths = ["web/"]\ntext = "Watch contrast."\n',
    "shop/__init__.py": "",
    "shop/money.py": f"def to_cents(amount, token='{TOKEN}'):\n    return round(amount * 100)\n{PADDING}",
    "shop/orders.py": ORDERS,
    "shop/invoice.py": "from shop.orders import order_total\n\n\ndef bill(order):\n    return order_total(order) * 2\n",
    "tests/test_orders.py": "from shop.orders import order_total\n\n\ndef test():\n    assert order_total(A)\n",
}


async def test_a_pack_holds_what_is_needed_to_judge_the_change_and_little_else(repo):
    base = repo.commit(BASE)
    changed = ORDERS.replace("order.price", "to_cents(order.price)").replace("total(order)", "total(order, tax)")
    repo.commit({"shop/orders.py": changed, "uv.lock": "version = 'locked'\n"})
    source = Source(local=LocalRepository(path=str(repo.path), base=base, head="HEAD"))
    change = (await ContextService().gather(GatherRequest(source=source, for_model=True))).change
    [pack] = (await ContextService().build_packs(BuildPacksRequest(change=change, pack_tokens=48_000))).packs
    text = pack_text(pack)
    needed = [
        *("-    return order.price", "+    return to_cents(order.price)", "step_15 =", "1 from shop.money import"),
        *("round(amount * 100)", "5     return order_total(order) * 2", "assert order_total(A)"),
        *("flask>=3", "whole cents", "Never swallow", "Watch rounding."),
    ]
    assert [each for each in needed if each not in text] == []
    assert [
        each for each in (TOKEN, "unrelated_40", "locked", "Fork it", "Be kind", "Watch contrast.") if each in text
    ] == []


def rewritten(path, removed, added):
    before, after = (
        "".join(f"{side} = value({n}) + offset\n" for n in range(count))
        for side, count in [("old", removed), ("new", added)]
    )
    hunk = Hunk(old_start=2, old_count=removed, new_start=2, new_count=added)
    return ChangedFile(path=path, before=f"top\n{before}end\n", after=f"top\n{after}end\n", hunks=[hunk])


def changed_lines(packs):
    return sorted(
        (excerpt.path, passage.first_line + offset * (passage.kind == PassageKind.PASSAGE_KIND_ADDED), text)
        for pack in packs
        for excerpt in pack.excerpts
        for passage in excerpt.passages
        for offset, text in enumerate(passage.text.split("\n"))
        if passage.kind != PassageKind.PASSAGE_KIND_KEPT
    )


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(1, 300)), min_size=1, max_size=5), st.integers(1000, 9000))
def test_every_changed_line_is_in_one_pack_under_its_own_number_however_packs_are_split(sizes, limit):
    files = [rewritten(f"part{n % 2}/file{n}.txt", *size) for n, size in enumerate(sizes)]
    expected = [(file.path, 2, text) for file in files for text in file.before.splitlines()[1:-1]]
    expected += [(file.path, *line) for file in files for line in enumerate(file.after.splitlines()[1:-1], 2)]
    packs = build_packs(Change(files=files), limit)
    assert max(pack.tokens for pack in packs) <= limit
    assert changed_lines(packs) == sorted(expected)
    assert changed_lines(part for pack in packs for part in smaller_packs(pack) or [pack]) == sorted(expected)


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(0, 400))
def test_editing_or_dropping_one_file_leaves_most_packs_as_they_were(edited, lines):
    files = [rewritten(f"part{n % 4}/file{n}.txt", 0, 100) for n in range(100)]
    first = build_packs(Change(files=files), 48_000)
    files[edited : edited + 1] = [rewritten(files[edited].path, 0, lines)] if lines else []
    new = [pack for pack in build_packs(Change(files=files), 48_000) if pack not in first]
    assert sum(pack.tokens for pack in new) <= 0.2 * sum(pack.tokens for pack in first)
