"""What a path says about a file: its language, and whether it is a test."""

from functools import lru_cache

from prparty.domain.patterns import regex

JAVASCRIPT = frozenset({"javascript", "typescript", "tsx"})
CODE = JAVASCRIPT | {"python", "go", "java", "ruby"}
WITH_RULES = CODE | {"sql", "html", "markdown", "dockerfile", "workflow"}
# Program code that only a model can read.
OTHER_CODE = frozenset(
    {"c", "cpp", "csharp", "rust", "php", "kotlin", "swift", "scala", "bash", "component", "lua", "elixir", "program"}
)

_SUFFIXES = {
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "python": "py pyi pyw",
    "go": "go",
    "java": "java",
    "ruby": "rb rake gemspec ru",
    "sql": "sql",
    "html": "html htm xhtml erb rhtml ejs hbs handlebars mustache jinja jinja2 j2 njk twig tmpl gohtml liquid jsp"
    " ftlh eex heex leex djhtml",
    "markdown": "md markdown mdx",
    "dockerfile": "dockerfile",
    "yaml": "yml yaml",
    "json": "json jsonc",
    "css": "css scss less",
    "c": "c h",
    "cpp": "cc cpp cxx hpp hh hxx",
    "csharp": "cs",
    "rust": "rs",
    "php": "php phtml",
    "kotlin": "kt kts",
    "swift": "swift",
    "scala": "scala",
    "bash": "sh bash zsh ksh fish",
    "component": "vue svelte astro razor cshtml aspx",
    "lua": "lua",
    "elixir": "ex exs",
    "program": "m mm dart pl pm r jl hs erl clj cljs ml fs vb groovy zig nim sol ps1 bat cmd coffee cob f90 pas asm cu "
    "ipynb tf psm1 vbs tcl awk lisp el scm rkt elm cr d v sv vhd adb gd cls apex abap hx res pyx cgi fsx cljc ino",
}
_BY_SUFFIX = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_NAME = {"dockerfile": "dockerfile", "containerfile": "dockerfile", "gemfile": "ruby", "rakefile": "ruby"}
_BY_NAME |= dict.fromkeys(("jenkinsfile", "vagrantfile"), "program")
_BY_INTERPRETER = (("python", "python"), ("ts-node", "typescript"), ("node", "javascript"), ("ruby", "ruby"))
_WORKFLOW = regex(r"(^|/)(\.(github|gitea|forgejo)/workflows/[^/]+|action|\.gitlab-ci)\.ya?ml$")
_TEST_FOLDER = regex(
    r"(^|/)(tests?|spec|__tests__|__mocks__|e2e|cypress|testdata|testing)/"
    # Not any folder that ends so: `lab_tests/` and `ab-test/` hold program code.
    r"|(^|[/_-])(unit|integration|functional|e2e|smoke|system|acceptance|regression|load|ui|api|js|box)[_-]tests?/"
    r"|(^|/)tests?[_-](unit|integration|functional|e2e)/"
    r"|(^|/)(e2e[_-](playwright|cypress|selenium)|(playwright|cypress|selenium)[_-](e2e|tests?))/"
)
_TEST_CASE = regex(
    r"(^|/)(test_[^/]*|tests?|conftest)\.(py|rb)$|[._-](test|spec|e2e|cy)\.\w+$|(Tests?|[a-z\d]IT)\.(java|kt|cs|php)$"
)

_MAYBE_HTML = (".tpl", ".ms", ".ftl", ".vm")  # templates of any text


def language_of(path: str, text: str = "") -> str:
    """Such as "python"; "text" when neither the path nor a script's first line says."""
    language = _language_by_path(path)
    if language == "text" and path.endswith(_MAYBE_HTML) and ("</" in text or "/>" in text):
        return "html"
    if language == "text" and text.startswith("#!"):
        return next((name for word, name in _BY_INTERPRETER if word in text[:200].partition("\n")[0]), "program")
    return language


@lru_cache(maxsize=8192)
def _language_by_path(path: str) -> str:
    name = path.rpartition("/")[2].lower()
    language = _BY_SUFFIX.get(name.rpartition(".")[2]) if "." in name else None
    if language == "yaml" and _WORKFLOW.search(path):
        return "workflow"
    return language or _BY_NAME.get(name.partition(".")[0], "text")


@lru_cache(maxsize=8192)
def is_test_path(path: str) -> bool:
    return _TEST_FOLDER.search(path) is not None or is_test_case(path)


@lru_cache(maxsize=8192)
def is_test_case(path: str) -> bool:
    """By its own name, whatever folder it is in."""
    return _TEST_CASE.search(path) is not None
