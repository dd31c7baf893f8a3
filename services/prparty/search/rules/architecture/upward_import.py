from collections.abc import Iterator

from prparty.domain.folders import stem_of
from prparty.search.analysis.text.wording import name_counts
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE, is_test_path

# The layers whose direction is the same in every framework. Names such as "api" or "lib" mean too many things.
_DATA, _SERVICE, _WEB = "data", "service", "request-handling"
_LAYERS = {
    **dict.fromkeys(("model", "models", "entity", "entities", "domain", "repository", "repositories", "dao"), _DATA),
    **dict.fromkeys(("service", "services", "usecase", "usecases"), _SERVICE),
    **dict.fromkeys(("views", "viewsets", "controller", "controllers", "routes", "routers", "handlers"), _WEB),
}
# Elsewhere these hold a page's addresses, components, database views or the handlers of events.
_ONLY_IN = {"views": (".py",), "routes": (".py", ".go", "/"), "routers": (".py", ".go", "/"), "handlers": (".go", "/")}
_ROLES = (
    *_LAYERS,
    "form",
    "forms",
    "request",
    "response",
    "dto",
    "types",
    "utils",
    "util",
    "constants",
    "exception",
    "exceptions",
    "errors",
    "schemas",
)


def check(file: FileChange) -> Iterator[Hit]:
    own = _layer_of(file.path) if file.source.imports else ""
    if own not in (_DATA, _SERVICE):
        return
    upward = [
        imported
        for imported in file.source.imports
        if _layer_of(imported.path) == _WEB and not imported.deferred and not is_test_path(imported.path)
    ]
    # A package of controllers holds their replies and errors too. An import that nothing uses is unused-import's.
    if file.language == "java":
        counts = file.after.shared(name_counts)
        upward = [each for each in upward if each.path.endswith("Controller.java") and counts[stem_of(each.path)] > 1]
    if not upward:
        return
    old = {statement.specifier for statement in file.before.document.imports if not statement.deferred}
    if any(imported.specifier in old for imported in upward):
        return  # this file already reaches that way
    imported = upward[0]
    yield Hit(
        imported.line,
        title=f"The {own} layer imports `{imported.specifier}` from the {_WEB} layer",
        explanation=f"{_WEB.capitalize()} code depends on the {own} layer. With {file.path} importing {imported.path} "
        "in turn, the two layers depend on each other, and neither can be changed or tested alone.",
        fix=f"Move `{next(iter(imported.names), imported.specifier)}` down to a module that both layers may import.",
    )


def _layer_of(path: str) -> str:
    """The innermost name that states a role decides: `views/models.py` holds models."""
    *folders, name = path.lower().split("/")
    for part in (*reversed(name.split(".")[:-1]), *reversed(folders)):
        if part in _ROLES:
            return _LAYERS.get(part, "") if path.endswith(_ONLY_IN.get(part, "")) else ""
    return ""


_VIEWS = {"shop/views.py": "def cart_url():\n    return '/cart'\n"}

RULE = Rule(
    id="upward-import",
    kind="architecture/coupling",
    severity="low",
    about="""A model, a repository or a service starts to import from views, controllers or routes.

    Dependencies run from the code that handles requests down to the data. One that runs the other way ties the
    layers together. Layers are known by the names of files and folders; a file that already had such an import is
    left alone.""",
    check=EachFile(check),
    languages=CODE,
    whole_files=True,
    fires=(
        Example("shop/models.py", "from shop.views import cart_url\n\nHOME = cart_url()\n", "HOME = '/'\n", _VIEWS),
        Example(
            "src/users/users.service.ts",
            "import { PAGE_SIZE } from './users.controller';\nexport const limit = PAGE_SIZE;\n",
            None,
            {"src/users/users.controller.ts": "export const PAGE_SIZE = 20;\n"},
        ),
    ),
    near_misses=(
        Example(
            "shop/service/Carts.java",
            "package shop.service;\nimport shop.controller.CartView;\nclass Carts { CartView last; }",
            None,
            {"shop/controller/CartView.java": "package shop.controller;\npublic class CartView {}"},
        ),
        Example("src/services/nav.ts", "import { HOME } from '../routes';\n", None, {"src/routes.ts": "export {};\n"}),
        Example("shop/urls.py", "from shop.views import cart_url\n\nHOME = cart_url()\n", "HOME = '/'\n", _VIEWS),
        Example("shop/models.py", "def home():\n    from shop.views import cart_url\n", "HOME = '/'\n", _VIEWS),
    ),
)
