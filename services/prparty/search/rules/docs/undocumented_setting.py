from collections.abc import Iterator

from prparty.search.analysis.text.wording import listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE
from prparty.syntax.settings import new_settings
from prparty.v1.change_pb2 import Relation


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    listings = [page for page in change.related.values() if Relation.RELATION_LISTING in page.relations]
    unlisted = [
        (file.path, setting, page)
        for page in listings
        for file in files
        if file.path in page.for_paths
        for setting in new_settings(file.source)
        if setting.name in page.symbols
    ]
    if not unlisted:
        return
    path, first, page = unlisted[0]
    own = list(dict.fromkeys(setting.name for _, setting, each in unlisted if each is page))
    others = listed_names(setting.name for _, setting, _ in unlisted if setting.name not in own)
    names, count = listed_names(own), sum(name in page.text for name in first.siblings)
    share = "all" if count == len(first.siblings) else f"{count} of the"
    yield Hit(
        first.line,
        title=f"{names} {'is' if len(own) == 1 else 'are'} missing from {page.path}",
        explanation=f"{page.path} lists {share} {len(first.siblings)} older settings that this file has beside "
        f"`{first.name}`. No guide or sample has the new one, so whoever sets the program up won't learn of it."
        + (f" The same goes for {others}." if others else ""),
        fix=f"Add {names} to {page.path}.",
        path=path,
    )


_NAMES = ("MAIL_HOST", "MAIL_PORT", "MAIL_USER", "MAIL_SENDER", "MAIL_TIMEOUT")
_SAMPLE = {".env.example": "".join(f"{name}=\n" for name in _NAMES)}
_PAGE = "".join(f"- `{name}`\n" for name in _NAMES)
_FLAGS = {"README.md": _PAGE.lower().replace("mail_", "--mail-")}


def _adds(path: str, line: str, unchanged: dict[str, str], name: str = "MAIL_RETRIES", around: str = "{}") -> Example:
    """`line` has a place for a name as it is, and one for it as a flag."""
    lines = [line.format(each, each.lower().replace("_", "-")) + "\n" for each in (*_NAMES, name)]
    return Example(path, around.format("".join(lines)), around.format("".join(lines[:-1])), unchanged)


RULE = Rule(
    id="undocumented-setting",
    kind="docs/missing",
    severity="low",
    about="""A new environment variable, option or flag is missing from the page or sample that lists the others.

    People learn what they can set from that list. One guide or sample must name at least five, and 85%, of the
    settings that the file reads in the same way or declares in the same block. A name that some guide or unchanged
    file has, one that the platform sets, and one marked hidden, internal or deprecated are left alone. It speaks once
    for a change.""",
    check=AllFiles(check),
    languages=CODE,
    whole_files=True,
    fires=(
        _adds("mail.py", '{0} = os.environ.get("{0}")', _SAMPLE),
        _adds("mail.js", "export const {0} = process.env.{0};", {"docs/setup.md": _PAGE}),
        _adds("src/env.ts", "  {0}: z.string(),", _SAMPLE, around="export const env = z.object({{\n{}}});\n"),
        _adds("mail.rb", '{0} = ENV.fetch("{0}")', _SAMPLE | {"CHANGELOG.md": "Added `MAIL_RETRIES`.\n"}),
        _adds("main.go", 'var {0} = flag.String("{1}", "", "")', _FLAGS, around="package main\n\n{}"),
        _adds("Mail.java", '  String {0} = System.getenv("{0}");', _SAMPLE, around="class Mail {{\n{}}}\n"),
        _adds("cli.py", 'parser.add_argument("--{1}")', _FLAGS),
    ),
    near_misses=(
        _adds("mail.py", '{0} = os.getenv("{0}")', _SAMPLE | {"docs/mail.md": "Set `MAIL_RETRIES`.\n"}),
        _adds("mail.py", '{0} = os.getenv("{0}")', _SAMPLE | {"queue.py": 'os.getenv("MAIL_RETRIES")\n'}),
        _adds("mail.py", '{0} = os.getenv("{0}")', {"README.md": _PAGE.replace("MAIL_USER", "")}),
        _adds("mail.py", '{0} = os.getenv("{0}")', {"CHANGELOG.md": _PAGE, ".env": _SAMPLE[".env.example"]}),
        _adds("mail.js", "export const {0} = process.env.{0};", _SAMPLE, "NODE_ENV"),
        _adds("mail.js", 'process.env.{0} = "";', _SAMPLE),
        _adds("mail.js", "  {0}: 1,", _SAMPLE, around="export const counts = {{\n{}}};\n"),
        _adds("cli.py", 'parser.add_argument("--{1}")', {"README.md": _FLAGS["README.md"] + "`APP_MAIL_RETRIES`\n"}),
        _adds("cli.py", 'parser.add_argument("--{1}", help=argparse.SUPPRESS)', _FLAGS),
    ),
)
