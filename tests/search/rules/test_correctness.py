"""What the correctness rules say of changes to several files."""

from tests.support.reviews import review_of


def found(rule, before, after):
    return [finding for finding in review_of(before, after).findings if finding.rule == rule]


def test_a_removed_name_is_one_finding_that_lists_every_file():
    users = {f"shop/{name}.py": "from shop.tax import rate\n" for name in ("cart", "till")}
    [finding] = found("removed-export", users | {"shop/tax.py": "rate = 20\n"}, {"shop/tax.py": "vat = 20\n"})
    assert "shop/cart.py" in finding.explanation
    assert "shop/till.py" in finding.explanation


def test_a_changed_signature_is_one_finding_outside_the_tests():
    call = "from prices import total\n\ntotal(1)\n"
    before = {"prices.py": "def total(a):\n    pass\n", "tests/test_prices.py": call, "till.py": call}
    [finding] = found("broken-caller", before, {"prices.py": "def total(a, b):\n    pass\n"})
    assert finding.file == "till.py"
    assert "tests/test_prices.py:3" in finding.explanation


def test_a_file_that_is_now_generated_is_not_missing():
    before = {"src/version.ts": "export const version = 1;\n", "src/app.ts": "import { version } from './version';\n"}
    assert found("removed-export", before, {"src/version.ts": None})
    assert not found("removed-export", before, {"src/version.ts": None, ".gitignore": "src/version.ts\n"})


def test_a_package_that_moves_under_another_root_keeps_its_imports():
    package = {
        "api/__init__.py": "",
        "api/sums.py": "def add():\n    pass\n",
        "api/run.py": "from api.sums import add\n",
    }
    moved = {f"service/{path}": text for path, text in package.items()} | {"service/__init__.py": ""}
    assert not found("removed-export", package, moved | {"api/sums.py": None, "api/run.py": None})


def test_a_lost_bracket_is_reported_at_the_edit_that_lost_it():
    text = "const a = {};\n\nfunction b() {{\n{}  c();\n}}\n"
    [finding] = found("broken-syntax", {"a.js": text.format(1, "")}, {"a.js": text.format(2, "  if (a) {\n")})
    assert finding.line_start == 4


def test_an_undefined_name_in_many_files_is_one_finding():
    [finding] = found("python-slip", {}, {f"{name}.py": "print(rate())\n" for name in ("a", "b", "c")})
    assert "b.py and c.py" in finding.explanation
