import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from prparty.domain.folders import folder_of
from prparty.domain.given_names import unbound_objects
from prparty.domain.patterns import regex
from prparty.search.analysis.names.swaps import swaps
from prparty.search.analysis.outside_tools import run_tool
from prparty.search.analysis.text.wording import closest_name, has_identifier, identifiers_in, listed
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.document import Document
from prparty.syntax.nodes import enclosing, first_line, identifiers_named

_UNDEFINED = (
    "correctness/undefined",
    "high",
    "Python raises an error when this line runs.",
    "Define or import the name, or correct it.",
)
_FORMAT = (
    "correctness/logic",
    "medium",
    "Formatting fails when this line runs.",
    "Make the placeholders match the values.",
)
_MISPLACED = ("correctness/logic", "high", "Python refuses to load the file.", "Correct the statement.")
_INEFFECTIVE = ("correctness/logic", "medium", "The code doesn't do what it appears to.", "Correct or remove it.")
_HANDLING = (
    "correctness/error_handling",
    "medium",
    "The error isn't handled as it appears to be.",
    "Correct the handler.",
)
_ESCAPE = (
    "correctness/other",
    "low",
    "Python warns whenever it compiles the file, and a later version will refuse it.",
    "Make it a raw string, or double the backslash.",
)
_SYNTAX = "invalid-syntax"
_NOT_RUN = regex(r"\{\{|_template/|(?:^|/)(?:templates?|fixtures|testdata|tests?/(?:data|resources|samples))/")
_PYTHON_2 = (
    (regex(r"(?m)^([ \t]*)print +(?:>>)?(?=[\w\"'])"), r"\1_ = "),
    (regex(r"(?m)^([ \t]*except (?:[\w.]+|\([\w., ]+\))), *([a-z]\w*):"), r"\1 as \2:"),
)
_SETTINGS = regex(r"settings|conf")
# Ruff's code, to the kind, severity, consequence and remedy.
_CHECKS = {
    **dict.fromkeys(("F821", "F405", "F822", "F823", "PLE0118"), _UNDEFINED),
    **dict.fromkeys(("F501", "F502", "F503", "F505", "F506", "F507", "F509", "F521", "F524", "F525"), _FORMAT),
    **dict.fromkeys(("PLE1205", "PLE1206", "PLE1307"), _FORMAT),
    **dict.fromkeys(("F701", "F702", "F706", "F707"), _MISPLACED),
    **dict.fromkeys(("F601", "F631", "F632", "F634", "B002", "B015", "PLW0177"), _INEFFECTIVE),
    **dict.fromkeys(("B016", "B025", "B030", "PLW0711"), _HANDLING),
    "W605": _ESCAPE,
}
# The newest version accepts the most syntax and knows the most built-in names.
_OPTIONS = ("check", "--isolated", "--no-cache", "--exit-zero", "--target-version=py314", "--output-format=json")

Problem = tuple[str, str, int]  # code, message and line


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    by_title: dict[str, list[Hit]] = {}
    for hit in _slips(files):
        by_title.setdefault(hit.title, []).append(hit)
    for title, hits in by_title.items():
        paths = list(dict.fromkeys(hit.path for hit in hits))
        if len(paths) <= 2 or not title.startswith("Undefined name"):
            yield from hits
        else:  # one slip, copied from file to file
            note = f" The same goes for {listed(paths[1:], most=20)}."
            yield from (hit._replace(explanation=hit.explanation + note) for hit in hits if hit.path == paths[0])


def _slips(files: list[FileChange]) -> Iterator[Hit]:
    files = [file for file in files if file.source.after and not file.path.endswith(".pyi") and not _is_template(file)]
    after = _problems({file: _modernised(file.source.after, file) for file in files})
    before = _problems({file: _modernised(file.source.before, file) for file in after if file.source.before})
    for file, problems in after.items():
        old = Counter((code, message) for code, message, _ in before.get(file, ()))
        if any(code == _SYNTAX for code, _ in old):
            continue
        syntax_errors = [problem for problem in problems if problem[0] == _SYNTAX]
        fresh = [problem for problem in syntax_errors[:1] or problems if problem[:2] not in old]
        names = {_name_in(message) for code, message, _ in fresh if code == "F821"}
        evaluated = _evaluated_names(file, {name for name in names if not _is_given(name, file, old)})
        fresh = [
            (code, text, line) for code, text, line in fresh if code != "F821" or (_name_in(text), line) in evaluated
        ]
        undefined = list(dict.fromkeys(f"`{_name_in(message)}`" for code, message, _ in fresh if code == "F821"))
        for code, message, line in fresh:
            kind, severity, consequence, fix = _CHECKS.get(code, _MISPLACED)
            title = _title(code, message, undefined)
            yield Hit(line, title, consequence, fix, severity=severity, kind=kind, path=file.path)  # type: ignore[arg-type]


def _name_in(message: str) -> str:
    return message.split("`")[1]


def _title(code: str, message: str, undefined: list[str]) -> str:
    if code == "F821" and len(undefined) > 2:  # so many have one cause, and one title makes them one finding
        return f"Undefined names {listed(undefined)}"
    if code == "F405":
        return f"Undefined name `{_name_in(message)}`"
    title = message.partition(". ")[0].rstrip(".").removesuffix(" at end of function scope")
    return f"The file no longer parses: {title}" if code == _SYNTAX else title


def _is_given(name: str, file: FileChange, old: Counter[tuple[str, str]]) -> bool:
    """Whether an undefined name is put there from outside."""
    if _is_meant_as_local(name, file):
        return False
    if name in file.change.shared(_given_names)(folder_of(file.path)):
        return True
    if has_identifier(file.source.before, name):
        return False
    # A file that worked with undefined names is given them by whatever runs it, and so are many settings files.
    if any(code == "F821" for code, _ in old):
        return True
    if _SETTINGS.search(file.path) and (name.isupper() or name in ("c", "get_config", "env")):
        return True
    return file.is_new and _may_be_injected(name, file)


def _given_names(change: WholeChange) -> Callable[[str], set[str]]:
    """Gives the objects that a folder's modules in view did without defining before the change."""
    texts = {path: file.text for path, file in change.related.items()}
    texts |= {path: file.source.before for path, file in change.files.items() if not file.source.hunks_only}
    by_folder = defaultdict(list)
    for path in (path for path in texts if path.endswith(".py")):
        by_folder[folder_of(path)].append(texts[path])
    return cache(lambda folder: {name for text in by_folder[folder] for name in unbound_objects(text)})


def _may_be_injected(name: str, file: FileChange) -> bool:
    """A loader gives each of its plug-ins objects such as `logger`, and a new file has no past that would show it."""
    text = file.source.after
    is_object = name.islower() and not re.search(rf"\b{name}\(", text) and name not in sys.stdlib_module_names
    is_slip = f" {name} = " in text or closest_name(name, identifiers_in(text) - {name}, cutoff=0.85) is not None
    return is_object and not is_slip


def _is_meant_as_local(name: str, file: FileChange) -> bool:
    """Whether the edit took out the name's assignment, or put the name in the place of a variable."""
    replaced = (swap.old for swap in file.digest(swaps) if swap.new == name)
    if re.search(rf"(?m)^[ \t]+{name} = ", file.removed_text):
        return f"{name}(" not in file.source.after
    return any(re.search(rf"(?m)^[ \t]+{old} = |def \w+\(.{{0,200}}\b{old}\b", file.source.after) for old in replaced)


def _modernised(text: str, file: FileChange) -> str:
    """Python 2's statements in a form that ruff reads, line for line, if the file had them before."""
    if any(form.search(file.source.before) for form, _ in _PYTHON_2):
        for form, modern in _PYTHON_2:
            text = form.sub(modern, text)
    return text


def _evaluated_names(file: FileChange, names: set[str]) -> set[tuple[str, int]]:
    """Not those in a quoted or postponed annotation. The tree is its own, since this runs beside the other rules."""
    document = Document(file.path, file.source.after)
    is_postponed = "from __future__ import annotations" in document.text
    nodes = identifiers_named(document.root, *names) if names else []
    return {(node.text(), first_line(node)) for node in nodes if not (is_postponed and enclosing(node, ("type",)))}


def _is_template(file: FileChange) -> bool:
    return _NOT_RUN.search(file.path) is not None or "\n<<<<<<< " in file.source.after


def _problems(texts: dict[FileChange, str]) -> dict[FileChange, list[Problem]]:
    if not texts:
        return {}
    files = list(texts)
    copies = {f"m{number}.py": texts[file] for number, file in enumerate(files)}
    found: dict[FileChange, list[Problem]] = {}
    for item in json.loads(
        run_tool("ruff", [*_OPTIONS, f"--select={','.join(_CHECKS)}", "--no-respect-gitignore"], copies)
    ):
        file = files[int(item["filename"].rpartition("m")[2].removesuffix(".py"))]
        # A package may list its modules in `__all__`. Ruff can fix a repeated key only when the values agree too.
        is_listing = item["code"] == "F822" and file.path.endswith("__init__.py")
        # A star import may supply any name, but hardly one that was a local variable.
        is_supplied = item["code"] == "F405" and not _is_meant_as_local(item["message"].split("`")[1], file)
        # A handler that lists other errors too can still run.
        is_idle = item["code"] == "B025" and "," in texts[file].split("\n")[item["location"]["row"] - 1]
        if not is_idle and not is_listing and not is_supplied and not (item["code"] == "F601" and item["fix"]):
            found.setdefault(file, []).append((item["code"] or _SYNTAX, item["message"], item["location"]["row"]))
    return found


RULE = Rule(
    id="python-slip",
    kind="correctness/undefined",
    severity="high",
    about="""Python code names something undefined, no longer parses, or makes another near-certain slip.

    These are a few of ruff's checks, run without the repository's configuration: undefined names, format strings that
    don't fit their values, `is` with a literal, repeated keys, invalid escapes and handlers that can't work. `noqa`
    is honoured. A name in an annotation that is never evaluated is left alone, and so is an object that the modules
    beside the file also use without defining, since a loader gives it to them.""",
    check=AllFiles(check, waits=True),
    languages={"python"},
    files="all",
    whole_files=True,
    fires=(
        Example(
            "mail.py",
            "from models import *\ndef find(key):\n    return get(keys)",
            before="from models import *\ndef find(key):\n    return get(key)",
        ),
        Example("old.py", "print 'at', time.time()", before="import time\nprint 'at', time.time()"),
        Example("stamp.py", "units = {'s': 1, 's': 60}"),
        Example("stamp.py", before="import time\nnow = time.time()", after="now = time.time()"),
        Example("stamp.py", "def now(:\n    pass"),
        Example("stamp.py", "label = '%s of %s' % (1, 2, 3)"),
        Example("stamp.py", "digits = '\\d+'"),
    ),
    near_misses=(
        Example(
            "plugins/feed.py",
            "logger.debug(1)",
            "pass",
            {"plugins/base.py": "def fetch():\n    logger.debug('fetching')"},
        ),
        Example("plugins/feed.py", "def run(job):\n    logger.debug(job)"),
        Example("stamp.py", "try:\n    pass\nexcept KeyError:\n    pass\nexcept (OSError, KeyError):\n    pass"),
        Example("order.py", "class Order:\n    buyer: 'Buyer'"),
        Example("order.py", "from __future__ import annotations\n\ndef pay(buyer: Buyer): ..."),
        Example("settings/local.py", "INSTALLED_APPS += ['toolbar']"),
        Example("stamp.py", "units = {'s': 1, 's': 1}"),
        Example("stamp.py", before="a = _('one')", after="a = _('one')\nb = _('two')"),
        Example("stamp.py", "from time import *\nnow = time()"),
    ),
)
