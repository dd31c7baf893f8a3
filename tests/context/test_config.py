import re
from pathlib import Path

import pytest

from prparty.runtime.errors import BadInput
from prparty.v1.finding_pb2 import Severity
from tests.support.changes import change_between, left_out
from tests.support.reviews import review_of

RULE = '[[custom_rules]]\nid = "ours"\ntitle = "No"\n'


def documented_example():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    return "\n".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL))


def test_the_documented_example_works():
    after = {
        "src/billing/tax.py": "def charge(order):\n    print(order)\n    return order\n    audit(order)\n",
        "src/api.ts": "import { unused } from 'lib';\nexport const load = () => fetch('/users');\n",
        "legacy/old.py": "print(1)\n",
    }
    named = ("no-print", "bare-fetch", "unreachable-code", "unused-import")
    findings = review_of({".prparty.toml": documented_example()}, after).findings
    assert {(finding.rule, finding.file, finding.severity) for finding in findings if finding.rule in named} == {
        ("no-print", "src/billing/tax.py", Severity.SEVERITY_LOW),
        ("unreachable-code", "src/billing/tax.py", Severity.SEVERITY_HIGH),
        ("bare-fetch", "src/api.ts", Severity.SEVERITY_MEDIUM),
    }


def test_the_way_it_is_saved_changes_nothing():
    text = documented_example()
    saved = (text.encode(), text.replace("\n", "\r\n").replace('"high"', '"HIGH"').encode("utf-8-sig"))
    plain, from_windows = (change_between({".prparty.toml": content}, {"a.py": "a\n"}).config for content in saved)
    assert plain == from_windows
    assert plain.guidance[0].paths == ["src/billing/"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ignore = [\n", "Invalid value"),
        ('model_url = "https://example.com"', "model_url: unknown key"),
        ('ignore = "docs"', "ignore: Input should be a valid list"),
        ('[rules]\nunused-import = "loud"', "rules.unused-import: Input should be 'off'"),
        ('[rules]\nunused-imports = "off"', "rules.unused-imports: there is no such rule"),
        ('[[guidance]]\ntxt = "x"', r"guidance\[0\].txt: unknown key"),
        (RULE + 'language = "cobol"\npattern = "x"', r"custom_rules\[0\].language"),
        (RULE + 'language = "python"', "either `pattern` or `rule`"),
        (RULE + 'language = "python"\nrule = { kind = "nonsense" }', "ast-grep refuses"),
        (RULE + 'language = "python"\nrule = { patern = "x" }', "ast-grep refuses"),
        (RULE + 'language = "python"\npattern = "x"\nkind = "db/slow"', r"custom_rules\[0\].kind"),
        (RULE.replace("ours", "unused-import") + 'language = "python"\npattern = "x"', "another rule"),
    ],
)
def test_a_fault_is_named_in_one_line(text, cause):
    with pytest.raises(BadInput, match=cause) as raised:
        change_between({".prparty.toml": text}, {"a.py": "a\n"})
    assert "\n" not in str(raised.value)


def test_a_change_that_breaks_it_is_not_approved():
    assert "ignroe: unknown key" in left_out(change_between({}, {".prparty.toml": "ignroe = []\n"}))[".prparty.toml"]
