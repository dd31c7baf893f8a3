"""The files that belong to a changed file by their name and place: manifests, tests and guidelines."""

from prparty.context.related.repository import Repository, closest_first, family_of
from prparty.context.trees import Tree
from prparty.domain.folders import folder_of, folders_of, stem_of
from prparty.syntax.languages import CODE, is_test_path, language_of
from prparty.v1.change_pb2 import Relation

_MANIFESTS = {
    "javascript": ("package.json",),
    "python": ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile"),
    "go": ("go.mod",),
    "java": ("pom.xml", "build.gradle", "build.gradle.kts"),
    "ruby": ("Gemfile",),
    "rust": ("Cargo.toml",),
    "php": ("composer.json",),
    "elixir": ("mix.exs",),
}
_MANIFESTS |= {"component": _MANIFESTS["javascript"], "kotlin": _MANIFESTS["java"]}
_ANY_MANIFEST = tuple(dict.fromkeys(name for names in _MANIFESTS.values() for name in names))
_TEST_STEMS = ("{}", "test_{}", "{}_test", "{}_tests", "{}_spec", "{}Test", "{}Tests", "{}IT")
_NAMED_BY_FOLDER = ("index", "__init__")
_MOST_TESTS = 3
_GUIDELINES = (
    *("AGENTS.md", "CLAUDE.md", "REVIEW.md", "CONTRIBUTING.md", "CONTRIBUTING.rst", ".cursorrules"),
    *(".github/copilot-instructions.md", ".github/CONTRIBUTING.md"),
)


def add_manifests(repository: Repository, path: str) -> None:
    if language_of(path) not in ("text", "markdown"):
        for manifest in repository.nearest(path, _MANIFESTS.get(family_of(path), _ANY_MANIFEST)):
            repository.relate(manifest, Relation.RELATION_MANIFEST, path)


def add_tests(repository: Repository, path: str) -> None:
    if language_of(path) not in CODE or is_test_path(path):
        return
    folders = path.split("/")[:-1]
    stems = [stem_of(path), *(folders[-1:] if stem_of(path) in _NAMED_BY_FOLDER else ())]
    named = [test for stem in stems for form in _TEST_STEMS for test in repository.by_stem.get(form.format(stem), ())]
    tests = [test for test in named if family_of(test) == family_of(path) and is_test_path(test)]
    tests = [test for test in tests if not _is_for_a_namesake(repository, test, path)]
    if language_of(path) == "python" and f"{folder_of(path)}tests.py" in repository.paths:
        tests.append(f"{folder_of(path)}tests.py")
    # Test trees mirror the source's folders, so of many namesakes the ones that share the most folder names belong.
    shared = {test: len(set(folders) & set(test.split("/"))) for test in tests}
    most = max(shared.values(), default=0)
    for test in closest_first((test for test, count in shared.items() if count == most), path)[:_MOST_TESTS]:
        repository.relate(test, Relation.RELATION_TEST, path)


def _is_for_a_namesake(repository: Repository, test: str, path: str) -> bool:
    """It stands beside another file of the same name, and so tests that one."""
    namesake = folder_of(test) + path.rpartition("/")[2]
    return namesake != path and namesake in repository.paths and not is_test_path(namesake)


def add_guidelines(repository: Repository, base: Tree) -> None:
    """From the base revision, so that a change can't write its reviewer's instructions."""
    paths_by_folder: dict[str, list[str]] = {}
    for path in repository.changed:
        for folder in folders_of(path):
            paths_by_folder.setdefault(folder, []).append(path)
    for folder, paths in paths_by_folder.items():
        for guideline in (folder + name for name in _GUIDELINES):
            existed = guideline in repository.paths or guideline in repository.removed_paths
            text = base.text(guideline) if existed and not repository.is_skipped(guideline) else None
            if text and len(text.split()) > 1:  # one word is a link's target, or a pointer to another guideline
                for path in paths:
                    repository.relate(guideline, Relation.RELATION_GUIDELINE, path, text)
