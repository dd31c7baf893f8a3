"""Ordinary changes on which a rule must hold its tongue, or its guess."""

from tests.support.reviews import review_of

TOTAL = """
def total(items):
    result = 0
    for item in items:
        if item.active:
            result += item.price
    return result
"""


def rules_of(before, after):
    return [finding.rule for finding in review_of(before, after).findings]


def test_a_function_that_replaces_tested_code_is_not_called_untested():
    base = {
        "shop/cart.py": "def show(cart):\n    return sum(cart)\n",
        "tests/test_cart.py": "def test_show():\n    assert show([])\n",
    }
    base |= {path: "" for name in ("tax", "till") for path in (f"shop/{name}.py", f"tests/test_{name}.py")}
    assert rules_of(base, {"shop/prices.py": TOTAL}) == ["untested-code"]
    caller = "from shop.prices import total\n\n\ndef show(cart):\n    return total(cart)\n"
    assert rules_of(base, {"shop/prices.py": TOTAL, "shop/cart.py": caller}) == []


def test_a_misspelling_is_replaced_only_when_its_correction_is_certain():
    text = "You will be greated by the page.\n\nThis is neccessary for the unparseable ones.\n"
    findings = review_of({}, {"guide.md": text}).findings
    assert [(finding.line_start, finding.replacement) for finding in findings] == [
        (1, ""),
        (3, "This is necessary for the unparseable ones."),
    ]


def test_a_variable_named_like_a_package_is_not_a_use_of_that_package():
    base = {
        "go.mod": "module example.com/app\n",
        "store/store.go": "package store\n\nfunc Open() *DB { return nil }\n\nfunc Users() {}\n",
    }
    after = {"store/store.go": "package store\n\nfunc Open() *DB { return nil }\n\nfunc (db *DB) Users() {}\n"}
    main = 'package main\n\nimport "example.com/app/store"\n\nfunc main() {\n\t%s\n\tstore.Users()\n}\n'
    assert "removed-export" in rules_of(base, after | {"main.go": main % "store.Open()"})
    assert "removed-export" not in rules_of(base, after | {"main.go": main % "store := store.Open()"})


def test_a_new_projects_bundle_is_searched_only_for_serious_security_faults():
    filler = "try{save()}catch(e){};" * 100
    project = {"web/package.json": "{}\n"}
    assert rules_of({}, project | {"web/src/app.js": filler}) == ["swallowed-error"]
    assert rules_of({}, project | {"web/dist/app.js": filler}) == []
    assert rules_of({}, {"web/static/js/chunk.js": filler}) == []
    assert rules_of({}, {"web/assets/bundle.js": filler.replace(";", ";\n")}) == []
    for opening in ("(function() { // webpackBootstrap\n", "/*! Chart Kit v2.1.0 */\n"):
        assert rules_of({}, {"web/static/kit.js": opening + filler.replace(";", ";\n")}) == []
    attack = filler + "app.get('/',(req,res)=>{eval(req.query.code)})"
    assert review_of({}, project | {"web/dist/app.js": attack}).total_damage == 100


def test_a_minor_slip_in_many_files_is_told_once_and_a_serious_one_each_time():
    pages = review_of({}, {f"page{n}.html": f'<img src="{n}.png">\n' for n in range(5)}).findings
    assert [(each.file, each.also_in) for each in pages] == [("page0.html", [f"page{n}.html" for n in range(1, 5)])]
    assert "The same goes for `page1.html:1`, `page2.html:1`" in pages[0].explanation
    (imports,) = review_of({}, {"cart.py": "import json\n", "shop.py": "import csv\n"}).findings
    assert imports.explanation.endswith("`shop.py:1` (`csv` is imported and never used).")
    handler = "app.get('/', (req, res) => { eval(req.query.code); });\n"
    assert rules_of({}, {f"route{n}.js": handler for n in range(5)}) == ["code-injection"] * 5


def test_an_owner_filter_that_moves_to_another_file_is_not_lost():
    query = "def clear(request, note):\n    Note.objects.filter(owner=request.user).delete()\n"
    view = {"views.py": "def clear(request, note):\n    notes.delete_all(note)\n    note.delete()\n"}
    assert "ownership-filter-removed" in rules_of({"views.py": query}, view)
    assert "ownership-filter-removed" not in rules_of({"views.py": query}, view | {"notes.py": query})


def test_a_guard_that_moves_out_with_its_code_is_not_lost():
    steps = "".join(f"    record_step_{n}(order)\n" for n in range(25))
    guard = "    if not user.is_admin:\n        raise Forbidden\n"
    before = {"views.py": f"def close(order):\n{guard}{steps}    order.save()\n"}
    view = {"views.py": "def close(order):\n    order.finish()\n    order.save()\n"}
    assert "guard-removed" in rules_of(before, view)
    assert "guard-removed" not in rules_of(before, view | {"orders.py": f"def finish(order):\n{steps}"})


def test_a_renaming_that_outdates_several_comments_is_reported_once():
    source = "package mail\n\n// SendOne delivers it.\nfunc (s Sender) %s() {}\n"
    before, after = ({f"{way}/mail.go": source % name for way in ("smtp", "post")} for name in ("SendOne", "SendAll"))
    assert rules_of(before, after).count("doc-wrong-name") == 1


def test_cycles_that_share_a_file_are_reported_once():
    hub = {"shop/hub.py": "from shop.left import LEFT\nfrom shop.right import RIGHT\n"}
    spokes = {"shop/left.py": "import shop.hub\n", "shop/right.py": "import shop.hub\n"}
    assert rules_of({"README.md": "Shop\n"}, hub | spokes).count("import-cycle") == 1
