import re
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.control.resources import leaks
from prparty.search.analysis.edits.losses import Loss
from prparty.search.analysis.edits.removals import edit_at, squeezed
from prparty.search.analysis.edits.safeguards import Safeguard, bare_losses, hit_for
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE


def _cleanup(cues: tuple[str, ...], pattern: str, substitute: str | None = None) -> Safeguard:
    return Safeguard(
        CODE,
        cues,
        regex(pattern),
        title="The cleanup {0} was removed",
        explanation="What it released is still taken, so each run now leaves it behind.",
        fix="Restore {0}, unless something else now owns it.",
        substitute=regex(substitute) if substitute else None,
    )


_UNDOING = regex(r"\b(clear|remove|revoke)(Timeout|Interval|(?:Event)?Listener|ObjectURL)\(([^,()]{0,80})")
_TEARDOWN = regex(
    r"\bdefer |\bfinally\b|\bensure\b|return \(\) =>"
    r"|(?i:^\w*(?:close|stop|dispose|destroy|unmount|shutdown|clean|teardown|disconnect|exit)\w*$)"
)
_WRITTEN = regex(r"\.(\w+)(?:\[[^\]\n]{0,80}\])?(?: [-+]?= |\+\+|--|\.(?:Write|Add|Push|Remove|Set|Reset))")
_DOING = {"clear": "set", "remove": "add", "revoke": "create"}
_SAFEGUARDS = (
    _cleanup(
        ("close", "stop(", "release", "dispose", "unsubscribe", "disconnect", "shutdown", "destroy()"),
        r"\b(?P<stays>\w+)(?:\.Body)?\??\.(?:[Cc]lose|Stop|release|dispose|unsubscribe|disconnect|shutdown|destroy)\(\)",
        r"\b\w*(?:\.Body)?\??\.?(?:[Cc]lose\w*|Stop|release|dispose|unsubscribe|disconnect|shutdown|destroy)\("
        r"|\bwith \w|\btry \(",
    ),
    _cleanup(("clear",), r"\bclear(?P<stays>Timeout|Interval)\b"),
    _cleanup(
        ("listener",), r"\bremove(?P<stays>(?:Event)?Listener)\b", r"\b(?:remove|use)(?:Event)?Listener|\bsignal\b"
    ),
    _cleanup(("revoke",), r"\brevoke(?P<stays>ObjectURL)\b"),
    _cleanup(("defer",), r"\bdefer (?:os\.Remove(?:All)?\()(?P<stays>\w+)\)?"),
    Safeguard(
        {"python"},
        ("with ",),
        regex(r"\bwith (?=.{1,200} as (?P<stays>\w+):)(?![\w.]*(?:open|atomic|raises)\()[\w.]+"),
        title="{0} was removed, and its value is still used",
        explanation="Nothing closes the value now, least of all when the code raises.",
        fix="Restore the block.",
        severity="low",
        substitute=regex(r"\bwith [\w.]+|\.close\(|enter_context"),
    ),
    Safeguard(
        {"java"},
        ("try (",),
        regex(r"\btry \((?:final )?[\w<>]+ (?P<stays>\w+)"),
        title="A try-with-resources statement was removed, and its value is still used",
        explanation="Nothing closes the value now, least of all when the code throws.",
        fix="Restore the statement.",
        substitute=regex(r"\btry \((?:final )?[\w<>]* ?\w*|(?i:close)\w*\("),
    ),
    Safeguard(
        {"python", "go"},
        ("timeout",),
        regex(r"\btimeout=[\w.]+(?=[,)])|\bTimeout: +[\w. *]+(?=,)"),
        title="The call lost its {0}",
        explanation="A peer that stops answering can now hold it for ever.",
        fix="Restore {0}.",
        severity="low",
        substitute=regex(r"(?i)timeout\w*[\"']?[=:( ] *[\w. *]*"),
    ),
    Safeguard(
        CODE,
        ("lock", "synchronized", "concurrent", "volatile"),
        regex(r"\b[\w.]{1,40}\.R?Lock\(\)|\bsynchronized\b|\bvolatile\b|\bwith [\w.]*lock:|\bnew ConcurrentHashMap"),
        title="Shared state is no longer protected: {0} was removed",
        explanation="Two threads can now use it at once, and lose an update or see it half made.",
        fix="Restore {0}, unless only one thread reaches this code.",
        kind="correctness/concurrency",
        substitute=regex(r"[\w.]{0,40}(?:Lock\(\)|lock[:(]|[sS]ynchronized|volatile|Concurrent\w+|[aA]tomic|sync\.)"),
    ),
)


def check(file: FileChange) -> Iterator[Hit]:
    for safeguard in _SAFEGUARDS:
        for loss in bare_losses(file, safeguard):
            if not _is_still_taken(loss, file):
                continue
            # `resource-leak` reports the plain cases.
            if not any(loss.what.startswith(f"{leak.name}.") for leak in file.after.shared(leaks)):
                yield hit_for(file, loss.number, loss.what, safeguard)


def _is_still_taken(loss: Loss, file: FileChange) -> bool:
    """What the line undid is still done, as often as before, and nothing else in the function undoes it."""
    edit, undone = edit_at(file, loss.number), _UNDOING.search(loss.old_line)
    if edit is None or (loss.what.startswith("timeout") and "cache" in edit.old.lower()):  # a lifetime, not a wait
        return False
    if _is_the_servers(loss, edit.old) or _locked_nothing(loss, edit.new, file):
        return False
    if loss.what.lower().startswith("timeout") and loss.edit.old.count("(") > loss.new_text.count("("):
        return False  # the call has gone too
    if loss.what.endswith("()") and _was_spare(loss, file):
        return False
    is_last_word = _TEARDOWN.search(loss.edit.old) or (edit.functions and _TEARDOWN.search(edit.functions[0].name))
    if undone is None:
        # In the middle of a function that didn't open it, closing is one of its steps rather than a cleanup.
        value = re.escape(loss.match.groupdict().get("stays") or "")
        is_opened_here = re.search(rf"\b{value}\b(?:, \w+)? :?= ", edit.new)
        return bool(is_last_word or is_opened_here or not loss.match[0].endswith("()") or not value)
    before, after = squeezed(file.source.before), squeezed(file.source.after)
    doing = squeezed(f"{_DOING[undone[1]]}{undone[2]}({undone[3] if undone[1] == 'remove' else ''}")
    is_undone_anyway = not is_last_word and squeezed(undone[0]) in squeezed(edit.new)
    return 0 < before.count(doing) <= after.count(doing) and not is_undone_anyway


def _was_spare(loss: Loss, file: FileChange) -> bool:
    """The next line closes it again, or it only cut the work short when a timer, which has gone too, ran out."""
    following = next(filter(str.strip, file.before.document.lines[loss.number :]), "")
    is_repeated = loss.what in following and following in file.source.after
    _, timer, since = loss.edit.old[: loss.match.start()].rpartition("setTimeout(")
    return is_repeated or (bool(timer) and since.count("(") >= since.count(")"))


def _locked_nothing(loss: Loss, function: str, file: FileChange) -> bool:
    """A value's lock guards its fields, and of those only the ones that something writes."""
    owner, _, rest = loss.what.partition(".")
    if not rest.endswith("Lock()") or "." not in rest:
        return False
    written = set(_WRITTEN.findall(file.source.after))
    return written.isdisjoint(re.findall(rf"\b{re.escape(owner)}\.(\w+)", function))


def _is_the_servers(loss: Loss, function: str) -> bool:
    """Go's server closes the body of a request that it has received."""
    value = re.escape(loss.match.groupdict().get("stays") or "")
    return re.search(rf"\b{value} \*http\.Request|\b{value} := .*\b(?:r|req|Request)\.Body", function) is not None


_LOCK = "\ts.mu.Lock()\n\tdefer s.mu.Unlock()\n"
_METHOD = "package a\nfunc (s *Shop) Sell() {{\n{}\t{}\n}}"
_PING = "function ping() {{\n  const call = dial();\n{}  call.end();\n}}"
_HANDLER = "package a\nfunc Take(r *http.Request) {{\n{}\tread(r.Body)\n}}"

RULE = Rule(
    id="cleanup-removed",
    kind="correctness/resource",
    severity="medium",
    about="""A close, a timeout, a lock or the clearing of a timer is removed, and what it looked after stays.

    It is left alone when the function changes in other ways, or the change does the same job somewhere else.""",
    check=EachFile(check),
    languages=CODE,
    fires=(
        Example("a.go", _METHOD.format("", "s.sold++"), before=_METHOD.format(_LOCK, "s.sold++")),
        Example(
            "zip.go",
            before="package a\nfunc Pack(w io.Writer) {\n\tz := zip.NewWriter(w)\n\tdefer z.Close()\n\tfill(z)\n}",
            after="package a\nfunc Pack(w io.Writer) {\n\tz := zip.NewWriter(w)\n\tfill(z)\n}",
        ),
        Example(
            "wait.js",
            before="function wait(f) {\n  const t = setTimeout(f, 9);\n  return () => clearTimeout(t);\n}",
            after="function wait(f) {\n  setTimeout(f, 9);\n}",
        ),
        Example(
            "Tally.java",
            before="class Tally {\n  synchronized void add() {\n    count++;\n  }\n}",
            after="class Tally {\n  void add() {\n    count++;\n  }\n}",
        ),
    ),
    near_misses=(
        Example(
            "a.go",
            _METHOD.format("", "err := s.db.Close()"),
            _METHOD.format("\tdefer s.db.Close()\n", "err := s.db.Close()"),
        ),
        Example("a.js", _PING.format(""), before=_PING.format("  call.setTimeout(9, () => call.destroy());\n")),
        Example("a.go", _METHOD.format("", "show(s.name)"), before=_METHOD.format(_LOCK, "show(s.name)")),
        Example("a.go", _HANDLER.format(""), before=_HANDLER.format("\tdefer r.Body.Close()\n")),
        Example("a.py", "def keep(k):\n    cache.set(k, 1)", before="def keep(k):\n    cache.set(k, 1, timeout=60)"),
        Example(
            "mode.js",
            before="function flip() {\n  editor.save();\n  editor.destroy();\n  show();\n}",
            after="function flip() {\n  editor.save();\n  show();\n}",
        ),
        Example(
            "notes.py",
            before="def load(path):\n    f = connect(path)\n    f.read()\n    f.close()",
            after="def load(path):\n    with connect(path) as f:\n        f.read()",
        ),
    ),
)
