from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, names_secret
from prparty.search.analysis.security.purpose import purposes
from prparty.search.analysis.text.wording import listed_names
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import first_line, parts, text_of

_LISTS = ("list", "tuple", "set", "array", "literal_value", "array_initializer", "string_array", "symbol_array")
_PROTECTIVE = regex(r"\b(sensitive|redact\w*|forbid\w*|dangerous|unsafe|disallowed|(deny|block|black) ?list\w*)\b")
_HIDING = regex(r"\b(exclude\w*|hidden|omit\w*|filter\w*|private|write only|read ?only|protected|mask\w*)\b")
_DANGEROUS = regex(
    r"(?i)script|iframe|^\W*(?:object|embed|on[a-z]+|svg|x?html?|php\d?|exe|bat|sh|jsp|file|data|eval|exec|cookie)\W*$"
    r"|localhost|^(?:127|10|169\.254|192\.168|0)\.|::1|__proto__|constructor|authorization|^\.\.$"
)
# The ranges that standard libraries have a test for, and a call of that test.
_TESTED_RANGES = (
    (regex(r"127\.|::1\b"), regex(r"(?i)\.(?:is_?loopback|loopback\?)")),
    (regex(r"169\.254\."), regex(r"(?i)\.(?:is_?link_?local|link_local\?)")),
    (regex(r"10\.|192\.168\."), regex(r"(?i)\.(?:is_?private|private\?|isSiteLocal)")),
)
_RIGHTS = ("is_superuser", "is_staff", "is_admin", "admin", "permissions", "user_permissions")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or not any(hunk.old_count for hunk in file.source.hunks):
        return
    now = dict(_lists(file.after))
    for name, node in _lists(file.before):
        if name not in now or not file.before.is_changed(node) or len(parts(now[name])) >= len(parts(node)):
            continue
        if not set(map(text_of, parts(now[name]))) <= set(map(text_of, parts(node))):
            continue  # a new entry may cover those that went
        is_protective = _PROTECTIVE.search(" ".join(name_words(name)))
        is_all_harmful = not {"unsafe", "dangerous"}.isdisjoint(name_words(name))
        lost = []
        for entry in parts(node):
            text = entry.text().strip("\"':")
            is_dropped = file.before.is_changed(entry) and entry.text() not in now[name].text()
            # An entry that the change deletes everywhere names something that no longer exists.
            is_only_edit = file.source.before.count(text) - file.source.after.count(text) == 1
            is_right = "read" in name_words(name) and text in _RIGHTS
            is_harmful = is_right or is_all_harmful or names_secret(text) or (is_protective and _DANGEROUS.search(text))
            if is_dropped and is_only_edit and is_harmful and not (_is_retired(file, text) or _is_tested(file, text)):
                lost.append((first_line(entry), text))
        if lost:
            entries = listed_names([text for _, text in lost])
            yield Hit(
                file.before.line_map.follow(lost[0][0]),
                title=f"`{name}` no longer has {entries}",
                explanation=f"What `{name}` kept hidden or refused now gets through.",
                fix=f"Put {entries} back, unless something else now covers that.",
            )


def _is_retired(file: FileChange, entry: str) -> bool:
    """Another file stops using the name too, or takes the entry over."""
    others = (other for path, other in file.change.files.items() if other is not file and not is_test_path(path))
    return any(entry in other.removed_text or entry in other.added_text for other in others if other.language in CODE)


def _is_tested(file: FileChange, entry: str) -> bool:
    return any(addresses.match(entry) and test.search(file.source.after) for addresses, test in _TESTED_RANGES)


def _lists(code: Code) -> Iterator[tuple[str, SgNode]]:
    for node in code.nodes(*_LISTS):
        parent = node.parent()
        name = next(iter(purposes(node, code)), "") if parent and parent.kind() not in _LISTS else ""
        spoken = " ".join(name_words(name))
        if _PROTECTIVE.search(spoken) or _HIDING.search(spoken):
            yield name, node


RULE = Rule(
    id="blocklist-shrunk",
    kind="security/exposure",
    severity="medium",
    about="""An entry leaves a list of what must be refused or hidden.

    It covers a password or token taken out of a list of hidden fields, an administrator's flag made writable,
    a dangerous tag, file type, scheme or
    address taken out of a list named as forbidden or blocked, and any entry of one named as unsafe.
    An entry that is replaced, deleted along with its other uses, or covered by a test such as `is_loopback` is left
    alone.""",
    check=EachFile(check),
    languages=CODE,
    references=("CWE-184",),
    fires=(Example("api.py", 'exclude = ["notes"]', before='exclude = ["notes", "api_token"]'),),
    near_misses=(
        Example(
            "net.py",
            'BLOCKLIST = ["224.0.0.0/4"]\nis_ours = ip.is_loopback',
            'BLOCKLIST = ["127.0.0.0/8", "224.0.0.0/4"]\nis_ours = ip.is_loopback',
        ),
        Example("sql.js", "const DANGEROUS = [/^(drop|alter)/];", "const DANGEROUS = [/^drop/, /^alter/];"),
        Example("api.py", 'exclude = ["notes"]', before='exclude = ["notes", "colour"]'),
    ),
)
