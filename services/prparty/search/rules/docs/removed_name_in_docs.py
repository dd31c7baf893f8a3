import re
from collections.abc import Iterator

from prparty.domain.documents import is_document, is_history
from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE

_TELLS_OF_THE_PAST = regex(r"(?i)deprecat|removed|renamed|replaced|no longer|formerly|previously|legacy|obsolete")
_MOST_DOCUMENTS = 3


def check(file: FileChange) -> Iterator[Hit]:
    if not file.source.vanished_names:
        return
    change = file.change
    paths = [path for path in {*change.files, *change.related} if is_document(path) and not is_history(path)]
    for name in file.source.vanished_names:
        mention = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
        places = []
        for document in filter(None, map(change.document, sorted(paths))):
            lines = [number for number, line in enumerate(document.lines, 1) if name in line and mention.search(line)]
            around = ("\n".join(document.lines[max(number - 2, 0) : number + 2]) for number in lines)
            if lines and not any(map(_TELLS_OF_THE_PAST.search, around)):
                places.append((document.path, lines[0]))
        for path, line in places[:_MOST_DOCUMENTS]:
            yield Hit(
                line,
                title=f"The docs still name `{name}`, which the change removes",
                explanation=f"`{name}` leaves {file.path} and now stands nowhere in the code, so a reader who follows "
                "this line gets an error or no effect.",
                fix=f"Remove `{name}` from this page, or name what replaces it.",
                path=path,
            )


_OLD, _NEW = 'parser.add_argument("--dry-run")\n', 'parser.add_argument("--preview")\n'

RULE = Rule(
    id="removed-name-in-docs",
    kind="docs/outdated",
    severity="low",
    about="""The docs name a symbol, a flag or a setting that the change removes.

    Readers follow the docs and find nothing there. Changelogs, release notes and lines that speak of the removal are
    left alone, as are names of one plain word and names that some other code still has.""",
    check=EachFile(check),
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
        Example("cli.py", _NEW, _OLD, {"CHANGELOG.md": "Added `--dry-run`.\n"}),
        Example("cli.py", _NEW, _OLD, {"README.md": "`--dry-run` was renamed to `--preview`.\n"}),
        Example("cli.py", _NEW, _OLD, {"README.md": "Deploy with `--dry-run`.\n", "deploy.sh": "case --dry-run\n"}),
    ),
)
