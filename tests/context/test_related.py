import pytest

from prparty.v1.change_pb2 import Relation
from tests.support.changes import change_between


def related(change, relation):
    return [file.path for file in change.related if relation in file.relations]


TYPESCRIPT = {
    "tsconfig.base.json": '{"compilerOptions": {"baseUrl": ".", /* why */ "paths": {"@db/*": ["packages/db/*"],},}}',
    "web/tsconfig.json": '// ours\n{"extends": "../tsconfig.base"}',
    **dict.fromkeys(("packages/db/client.ts", "web/ui/index.tsx", "web/time.ts", "web/old.cjs", "shared/log.ts"), "x"),
}
GO = {
    "go.mod": "module example.com/shop\n",
    "store/users.go": "package store\n\nfunc FindUser() {}\n",
    "store/orders.go": "package store\n\nfunc FindOrder() {}\n",
    "api/reply.go": "package api\n\nfunc reply() {}\n",
    "api/other.go": "package api\n\nfunc other() {}\n",
}


@pytest.mark.parametrize(
    ("repository", "path", "text", "expected"),
    [
        (
            TYPESCRIPT,
            "web/page.ts",
            "import a from '@db/client';\nimport b from './ui';\nimport c from './time.js';\nimport r from 'react';\n"
            "const d = require('./old.cjs');\nimport e from 'shared/log';\n",
            {"packages/db/client.ts", "web/ui/index.tsx", "web/time.ts", "web/old.cjs", "shared/log.ts"},
        ),
        (
            dict.fromkeys(
                (f"src/shop/{name}.py" for name in ("__init__", "tax", "json", "db/__init__", "db/rows")), "x"
            ),
            "src/shop/cart.py",
            "import json\nfrom . import tax\nfrom shop.db import connect, rows\n",
            {"src/shop/tax.py", "src/shop/db/__init__.py", "src/shop/db/rows.py"},
        ),
        (
            GO,
            "api/users.go",
            'package api\n\nimport "example.com/shop/store"\n\nfunc show() { reply(store.FindUser()) }\n',
            {"store/users.go", "api/reply.go"},
        ),
        (
            dict.fromkeys(("core/src/shop/db/Rows.java", "core/src/other/Rows.java", "web/src/shop/Reply.java"), "x"),
            "web/src/shop/Page.java",
            "package shop;\nimport static shop.db.Rows.find;\nclass Page { Reply show() { return find(); } }\n",
            {"core/src/shop/db/Rows.java", "web/src/shop/Reply.java"},
        ),
        (
            dict.fromkeys(("lib/shop/tax.rb", "app/jobs/base.rb", "app/mailers/user_mailer.rb", "lib/unused.rb"), "x"),
            "app/jobs/bill.rb",
            "require 'shop/tax'\nrequire_relative 'base'\nUserMailer.deliver\n",
            {"lib/shop/tax.rb", "app/jobs/base.rb", "app/mailers/user_mailer.rb"},
        ),
    ],
    ids=["typescript", "python", "go", "java", "ruby"],
)
def test_imports_lead_to_files(repository, path, text, expected):
    assert set(related(change_between(repository, {path: text}), Relation.RELATION_IMPORT)) == expected


def test_at_most_five_imports_and_those_of_the_changed_lines_first():
    modules = {f"m{number}.py": "x = 1\n" for number in range(8)}
    before = "".join(f"import m{number}\n" for number in range(8)) + "\n" * 40
    change = change_between({"app.py": before, **modules}, {"app.py": before + "print(m7.x)\n"})
    assert related(change, Relation.RELATION_IMPORT) == ["m7.py", "m0.py", "m1.py", "m2.py", "m3.py"]
    assert len(change.files[0].imports) == 8


def test_vendored_and_generated_files_are_never_related():
    repository = {"vendor/chart.js": "x", "api.js": "// @generated\nx", "tsconfig.json": '{"extends": "./tsconfig"}'}
    text = "import a from './vendor/chart';\nimport b from './api';\nimport c from '@/c';\n"
    assert not change_between(repository, {"app.js": text}).related


def test_the_nearest_manifest_and_the_tests_that_belong():
    repository = dict.fromkeys(
        (
            *("package.json", "web/package.json", "web/go.mod", "pyproject.toml", "web/src/cart.test.ts"),
            *("admin/cart.test.ts", "tests/shop/test_views.py", "tests/blog/test_views.py"),
        ),
        "x",
    )
    change = change_between(repository, {"web/src/cart.ts": "let a;\n", "shop/views.py": "a = 1\n"})
    assert related(change, Relation.RELATION_MANIFEST) == ["pyproject.toml", "web/package.json"]
    assert related(change, Relation.RELATION_TEST) == ["tests/shop/test_views.py", "web/src/cart.test.ts"]


def test_a_test_beside_a_namesake_belongs_to_that_file():
    repository = dict.fromkeys(("src/cart/reducer.js", "src/cart/reducer.test.js"), "x")
    change = change_between(repository, {"src/user/reducer.js": "let a;\n"})
    assert related(change, Relation.RELATION_TEST) == []


def test_a_model_also_gets_the_callers_of_a_function_whose_body_changed():
    before = {
        "tax.py": "def vat_rate():\n    return 20\n\ndef old_rate():\n    return 17\n",
        "cart.py": "from tax import vat_rate\n",
        "docs/tax.md": "Call `old_rate`.\n",
        "other.py": "vat_rates = []\n",
    }
    after = {"tax.py": "def vat_rate():\n    return 21\n"}
    for for_model, expected in ((False, {}), (True, {"cart.py": ["vat_rate"]})):
        change = change_between(before, after, for_model)
        assert {file.path: file.symbols for file in change.related} == expected | {"docs/tax.md": ["old_rate"]}
        assert change.files[0].vanished_names == ["old_rate"]


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ({}, ["round_up"]),
        ({"deploy/jobs.conf": "call = prices.round_up\n"}, []),
        ({"report.py": "round_up\n" + "# too large to read\n" * 30_000}, []),
    ],
)
def test_a_declaration_is_an_orphan_only_if_no_other_file_may_name_it(others, expected):
    kept = {"prices.py": "def round_up(price):\n    return price\n", **others}
    change = change_between(
        kept | {"cart.py": "from prices import round_up\n\ntotal = round_up(1)\n"}, kept | {"cart.py": "total = 1\n"}
    )
    orphans = [file for file in change.related if Relation.RELATION_ORPHAN in file.relations]
    assert [name for file in orphans for name in file.symbols] == expected
