import pytest

from prparty.syntax.calls import assignment, string_value
from prparty.syntax.complexity import complexity
from prparty.syntax.document import parse
from prparty.syntax.languages import is_test_path, language_of
from prparty.syntax.nodes import index_by_kind, span

SAVE = {
    "a.ts": "class Store {\n  /** Doc. */\n  @Log()\n  async save(id: number, tag = 1, ...rest) {\n"
    "    const row = await this.db?.users!.find<T>(id, 'x');\n  }\n}",
    "a.js": "class Store {\n  // Doc.\n  @Log()\n  save(id, tag = 1, ...rest) {\n"
    "    const row = this.db.users.find(id, 'x');\n  }\n}",
    "a.py": "class Store:\n  @Log()\n  def save(id: int, tag=1, *rest):\n    'Doc.'\n"
    "    row = self.db.users().find(id, 'x', fast=True)",
    "a.go": "package a\n// Doc.\nfunc (s *Store) save(id, tag int, rest ...string) {\n"
    ' row, err := s.db.users.find(id, "x")\n}',
    "a.java": "class Store {\n  /** Doc. */\n  @Log()\n  void save(int id, @P int tag, String... rest) {\n"
    '    Row row = this.db.users().find(id, "x");\n  }\n}',
    "a.rb": "class Store\n  # Doc.\n  def save(id, tag = 1, *rest)\n"
    "    row = self.db.users.find(id, 'x', fast: true)\n  end\nend",
}


@pytest.mark.parametrize("path", SAVE)
def test_every_language_reads_the_same(path):
    document = parse(path, SAVE[path])
    (function,) = document.functions
    assert function.qualified_name == "Store.save"
    assert [(p.name, p.variadic) for p in function.parameters] == [("id", False), ("tag", False), ("rest", True)]
    assert "Doc." in function.doc[0].text()
    assert [node.text() for node in function.decorators] == (["@Log()"] if "@Log" in SAVE[path] else [])

    call = next(call for call in document.calls() if call.name == "find")
    assert call.chain[1:] == ("db", "users", "find")
    assert [string_value(argument, document.grammar) for argument in call.arguments] == [None, "x"]
    assert list(call.keywords) == (["fast"] if "fast" in SAVE[path] else [])
    assert assignment(document.nodes(*document.grammar.assignments, within=function.body)[0]).targets[0].text() == "row"


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.ts", 'import a, {b as c} from "x"', [("x", {"c": "b", "a": "default"}, False)]),
        ("a.ts", 'import type {T} from "x"', [("x", {"T": "T"}, True)]),
        ("a.js", 'const {r, s: t} = require("./r")', [("./r", {"r": "r", "t": "s"}, False)]),
        ("a.py", "from ..x import a as b, c", [("..x", {"b": "a", "c": "c"}, False)]),
        ("a.py", "def f():\n  import p.q", [("p.q", {"p": "*"}, True)]),
        ("a.go", 'package a\nimport "x.dev/lib/v2"', [("x.dev/lib/v2", {"lib": "*"}, False)]),
        ("a.java", "import a.b.C;", [("a.b.C", {"C": "C"}, False)]),
        ("a.rb", "require_relative 'y'", [("./y", {}, False)]),
    ],
)
def test_imports(path, text, expected):
    assert [tuple(statement[1:]) for statement in parse(path, text).imports] == expected


def test_a_region_is_the_method_unless_the_class_heading_changed():
    document = parse("a.py", "@d\nclass A:\n  def f(self):\n    pass\n  def g(self):\n    pass\nX = 1\n")
    assert [span(node) for node in document.regions([(6, 6)])] == [(5, 6)]
    assert [span(node) for node in document.regions([(1, 1)])] == [(1, 6)]
    assert set(document.definitions) == {"A", "f", "g", "X"}


def test_else_if_adds_paths_but_no_nesting():
    text = "function f(a, b) { if (a && b) { for (;;) {} } else if (b) {} else if (a) {} }"
    assert complexity(parse("a.js", text).functions[0]) == (6, 2)


def test_paths():
    assert [language_of(p) for p in ("A.PY", "Dockerfile.dev", ".github/workflows/a.yml", "go")] == [
        *("python", "dockerfile", "workflow", "text")
    ]
    assert all(map(is_test_path, ("a/b_test.go", "tests_e2e/a.py", "tests/a.py", "a.spec.ts", "src/FooTest.java")))
    assert all(map(is_test_path, ("e2e-playwright/pages/login.ts", "web/cypress_tests/login.js")))
    assert not any(map(is_test_path, ("latest/a.py", "contest.py", "src/Audit.java", "e2e-encryption/keys.ts")))


NESTED = {
    "a.js": "x => x\nfunction a() { b(() => c(function () { d(); }), y => z => y); e(); }\nf();",
    "a.py": "def a():\n  def b():\n    return lambda: é()\n  c()\nd()",
}


@pytest.mark.parametrize(("path", "text"), [*SAVE.items(), *NESTED.items()])
def test_the_functions_around_a_node_are_its_ancestors(path, text):
    document = parse(path, text)
    kinds = document.grammar.functions + document.grammar.closures
    for node in (node for nodes in index_by_kind([document.root]).values() for node in nodes):
        expected = [ancestor for ancestor in node.ancestors() if ancestor.kind() in kinds]
        assert [function.node for function in document.functions_around(node)] == expected
