import re
from collections.abc import Iterator

from prparty.domain.documents import is_guide
from prparty.domain.patterns import regex
from prparty.search.analysis.text.wording import listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.document import Document
from prparty.syntax.languages import CODE

_TELLS_OF_THE_PAST = regex(r"(?i)deprecat|removed|renamed|replaced|no longer|formerly|previously|legacy|obsolete")
_DEFINED = regex(r"\b(?:const|let|var|def|func|function|class|interface|type) (\w+)")
_ADDRESS = regex(r"https?://[^\s?]+")
_MOST_NAMED = 3  # other pages


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    owners = {name: file.path for file in files for name in file.source.vanished_names}
    paths = sorted(filter(is_guide, {*change.files, *change.related})) if owners else []
    documents = list(filter(None, map(change.document, paths)))
    # A page that the change writes with the name in it knows better, as where settings are named by a scheme.
    written = "\n".join(change.files[path].added_text for path in paths if path in change.files)
    owners = {name: path for name, path in owners.items() if not _mention(name).search(written)}
    places = [(name, page.path, line) for page in documents for name in owners if (line := _first_mention(page, name))]
    if not places:
        return
    name, path, line = places[0]
    names = listed_names([each for each, page, _ in places if page == path])
    others = [f"`{each}` in {page}" for each, page, _ in places if page != path][:_MOST_NAMED]
    yield Hit(
        line,
        title=f"The docs still name {names}, which the change removes",
        explanation=f"`{name}` leaves {owners[name]} and now stands nowhere in the code, so a reader who looks for it "
        "finds nothing." + (f" The same goes for {', '.join(others)}." if others else ""),
        fix=f"Remove {names} from this page, or name the replacement.",
        path=path,
    )


def _mention(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")


def _first_mention(page: Document, name: str) -> int | None:
    """None too where the page speaks of the removal, or its example defines a thing of that name."""
    mention = _mention(name)
    lines = [n for n, line in enumerate(page.lines, 1) if name in line and mention.search(_ADDRESS.sub("", line))]
    around = ["\n".join(page.lines[max(number - 2, 0) : number + 2]) for number in lines]
    if any(_TELLS_OF_THE_PAST.search(text) or name in _DEFINED.findall(text) for text in around):
        return None
    return next(iter(lines), None)


_OLD, _NEW = 'parser.add_argument("--dry-run")\n', 'parser.add_argument("--preview")\n'

RULE = Rule(
    id="removed-name-in-docs",
    kind="docs/outdated",
    severity="low",
    about="""The docs name a symbol, a flag or a setting that the change removes.

    Readers follow the docs and find nothing there. Changelogs, plans, dated pages, web addresses and lines that speak
    of the removal are left alone, as are names of one plain word and names that some other code still has. It speaks
    once for a change.""",
    check=AllFiles(check),
    languages=CODE,
    whole_files=True,
    fires=(
        Example("cli.py", _NEW, _OLD, {"README.md": "Try it with `--dry-run`.\n"}),
        Example("cli.py", _NEW, _OLD, {"README.MD": "Try it with `--dry-run`.\n"}),
        Example(
            "src/config.ts",
            "export const url = process.env.DATABASE_URL;\n",
            "export const url = process.env.DB_ADDRESS;\n",
            {"docs/setup.md": "Set `DB_ADDRESS` first.\n"},
        ),
        Example(
            "client/retry.go",
            "package client\n",
            "package client\n\nfunc WithRetries(count int) {}\n",
            {"docs/client.rst": "Pass ``WithRetries(3)``.\n"},
        ),
    ),
    near_misses=(
        Example("cli.py", _NEW, _OLD, {"docs/2031-04-09-cli.md": "Add `--dry-run`.\n"}),
        Example("cli.py", _NEW, _OLD, {"README.md": "See https://example.org/wiki/--dry-run\n"}),
        Example("build.py", "run()\n", "extra_files = []\nrun()\n", {"README.md": "Plugins list `extra_files`.\n"}),
        Example("cli.py", _NEW, _OLD, {"docs/specs/cli.md": "Add `--dry-run`.\n"}),
        Example("cli.py", _NEW, _OLD, {"CHANGELOG.md": "Added `--dry-run`.\n"}),
        Example("cli.py", _NEW, _OLD, {"README.md": "`--dry-run` was renamed to `--preview`.\n"}),
        Example("cli.py", _NEW, _OLD, {"README.md": "Deploy with `--dry-run`.\n", "deploy.sh": "case --dry-run\n"}),
    ),
)
