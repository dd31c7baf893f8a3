import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from prparty.domain.documents import is_history
from prparty.domain.folders import folder_of, folders_of, stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.text.links import is_published, links
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.document import Document

_NOT_RELATIVE = regex(r"//|[#?@~]|www\.|[^/]*[:@]|.*[{}$*]")
# Without such a suffix, a link may be a route of a documentation site, which no file need match.
_FILE_SUFFIX = regex(r"\.(?!html?$|com$|org$|io$|net$)[a-zA-Z]\w{0,7}$")
_PAGE_OR_PICTURE = regex(r"(?i)\.(?:mdx?|png|jpe?g|gif|webp)$")
_SITE_CONFIG = regex(r"\.v(?:ite|ue)press/|docusaurus\.config|mkdocs\.yml|astro\.config|docs?/conf\.py|hugo\.")


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    if not change.paths:
        return
    removed = {file.source.old_path or file.path for file in files} - change.paths
    changed = {file.path: file for file in files if is_published(file.path)}
    others = [path for path in change.related if removed and is_published(path) and not is_history(path)]
    for document in filter(None, map(change.document, dict.fromkeys([*changed, *others]))):
        file = changed.get(document.path)
        old_path = (file and file.source.old_path) or document.path
        old_targets = {target for _, target in _links(file.before.document)} if file else None
        for line, target in _links(document):
            if _leads_somewhere(change, document.path, target):
                continue
            is_new = old_targets is not None and target not in old_targets
            was_whole = _joined(old_path, target) in removed or _joined(old_path, target) in change.paths
            if was_whole or (is_new and _names_a_file(change, document.path, target)):
                yield _hit(change, document.path, line, target)


def _names_a_file(change: WholeChange, page: str, target: str) -> bool:
    """As opposed to a route of a documentation site, or a download that its build makes."""
    if target.startswith("/"):
        return page.upper() == "README.MD" and _PAGE_OR_PICTURE.search(target) is not None
    if page.upper() == "README.MD" or _PAGE_OR_PICTURE.search(target):
        return True
    return _FILE_SUFFIX.search(target) is not None and not change.shared(_has_site)


def _has_site(change: WholeChange) -> bool:
    return any(map(_SITE_CONFIG.search, change.paths))


def _links(document: Document) -> Iterator[tuple[int, str]]:
    for number, target in links(document.text):
        if not _NOT_RELATIVE.match(target):
            yield number, unquote(target.partition("#")[0].partition("?")[0])


def _joined(page: str, target: str) -> str:
    """A forge reads a leading slash as the top of the repository."""
    return posixpath.normpath(target[1:] if target.startswith("/") else folder_of(page) + target)


def _leads_somewhere(change: WholeChange, page: str, target: str) -> bool:
    place = _joined(page, target)
    if place.startswith("..") or place == ".":
        return True  # a forge's own pages, such as ../../issues
    if any(folder[:-1] in change.paths for folder in folders_of(place)):
        return True  # inside a submodule, or behind a link
    # A page of .github/ is shown from the root, and Docusaurus also looks from the top of its docs.
    is_site = page.startswith(".github/") or change.shared(_has_docusaurus)
    places = [place, *(posixpath.normpath(folder + target) for folder in folders_of(page) if is_site)]
    if change.shared(_has_mkdocs) and not target.endswith(".md") and stem_of(page).lower() not in ("index", "readme"):
        places.append(_joined(f"{page}/", target))  # MkDocs serves a page as a folder
    # A site's generator serves these folders from its root.
    places += [f"{top}{served}/{place[len(top) :]}" for top in folders_of(place) for served in ("public", "static")]
    return any(found in change.paths or f"{found}.md" in change.paths for found in places) or (
        f"{place}/" in change.shared(_folders)
    )


def _has_docusaurus(change: WholeChange) -> bool:
    return any("docusaurus.config" in path for path in change.paths)


def _has_mkdocs(change: WholeChange) -> bool:
    return any(path.endswith("mkdocs.yml") for path in change.paths)


def _folders(change: WholeChange) -> set[str]:
    return {above for folder in set(map(folder_of, change.paths)) for above in folders_of(folder)}


def _paths_by_name(change: WholeChange) -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    for path in change.paths:
        by_name.setdefault(posixpath.basename(path).lower(), []).append(path)
    return by_name


def _hit(change: WholeChange, page: str, line: int, target: str) -> Hit:
    place = _joined(page, target)
    moved = [file.path for file in change.source.files if file.old_path == place]
    namesakes = moved or change.shared(_paths_by_name).get(posixpath.basename(place).lower(), [])
    better = posixpath.relpath(f"/{namesakes[0]}", f"/{posixpath.dirname(page)}") if len(namesakes) == 1 else ""
    return Hit(
        line,
        title=f"The link to `{target}` leads nowhere",
        explanation=f"After this change the repository has no `{place}`, so readers who follow the link get an error.",
        fix=f"Link to `{better}`." if better else "Correct the link, or remove it.",
        edit=(f"]({target}", f"]({better}") if better and " " not in better else None,
        path=page,
    )


_GUIDE = {"docs/setup.md": "# Setup\n"}

RULE = Rule(
    id="broken-link",
    kind="docs/link",
    severity="low",
    about="""A relative link in Markdown leads to no file.

    Either the change adds the link, or it moves or deletes the file that an old link leads to. Links in code blocks
    and to other sites are left alone, as are those with no file suffix outside the README, which may be routes.
    So are templates, plans and test data.""",
    check=AllFiles(check),
    files="all",
    whole_files=True,
    fires=(
        Example("README.md", "See [the setup](doc/setup.md#linux).\n", "See the setup.\n", _GUIDE),
        Example("docs/setup.md", None, "# Setup\n", {"README.md": "See [the setup](docs/setup.md).\n"}),
        Example("docs/setup.md", None, "# Setup\n", {"docs/use.md": "See [the setup](/docs/setup.md).\n"}),
        Example("docs/use.md", "Read [this][a].\n\n[a]: docs/setup.md\n", None, _GUIDE),
    ),
    near_misses=(
        Example("docs/use.md", "![Map](/img/map.png) and [the setup](/docs/setup.md)\n", "", _GUIDE),
        Example("docs/use.md", "Get [the schema](schema.json).\n", "", {"docs/.vitepress/config.js": "emit();"}),
        Example("docs/use.md", "Get [the schema](api/schema.json).\n", "", {"docs/public/api/schema.json": "{}"}),
        Example("templates/plugin/README.md", "See [the licence](LICENSE.txt).\n", "", _GUIDE),
        Example("docs/use.md", "![Map](../map.png)\n", "", {"mkdocs.yml": "site_name: Shop\n", "docs/map.png": "x"}),
        Example(
            "README.md", "See [the setup](./docs/setup.md#linux), [all](docs) and [us](../../issues).\n", "", _GUIDE
        ),
        Example("README.md", "```\n[example](missing.md)\n```\nOr `[x](y.md)`.\n", "", _GUIDE),
        Example("README.md", "Do see [notes](notes.md).\n", "See [notes](notes.md).\n", _GUIDE),
    ),
)
