import json
from collections.abc import Iterator
from itertools import islice

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, ScriptChange
from prparty.syntax.document import Document
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import first_line, leaves, parts

_PAIRS = ("()", "[]", "{}")
# Many tools allow comments and last commas in their own JSON files.
_STRICT_JSON = regex(
    r"(?:^|/)(?:package|composer|manifest|app)\.json$"
    r"|(?i:(?:^|[/_.-])(?:locales?|i18n|langs?|languages|translations?|messages))(?:[/_.-].*)?(?<!config)\.json$"
)
# Links, templates and the dialect with comments are no plain JSON, and aren't meant to be.
_OTHER_FORM = regex(r"\A(?!\s*[{\[])|(?m:^[ \t]*(?://|/\*|\{[{%]|<%))|: (?:\{\{|<%|\$\{)")


def check(file: FileChange) -> Iterator[Hit]:
    return islice(_errors(file), 1)  # the first may be the cause of the rest


def _errors(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or "\n<<<<<<< " in file.source.after:
        return
    before, after = file.source.before, file.source.after
    if file.language in JAVASCRIPT and any(word in file.added_text for word in ("const ", "let ")):
        yield from _declared_twice(file.after)
    if _STRICT_JSON.search(file.path):
        error = _json_error(after)
        if (
            error
            and not (before and _json_error(before))
            and (before or not _OTHER_FORM.search(after))
            and "{" in after
        ):
            yield _hit(error.lineno, error.msg.removesuffix(" at"))
    elif file.after.language in CODE - {"python"} and not file.is_new:
        gained = [now - was for was, now in zip(_surplus(before), _surplus(after), strict=True)]
        # A parser that has lost its way miscounts, so the plain text must show the same surplus.
        if any(gained) and _unmatched(file.after.document) == gained and not file.before.document.syntax_errors:
            pair = next(pair for pair, count in zip(_PAIRS, gained, strict=True) if count)
            yield _hit(_unbalancing_line(file, pair), f"its `{pair[0]}` and `{pair[1]}` don't pair up")


def _declared_twice(code: Code) -> Iterator[Hit]:
    whole = code.file.change.files[code.path].source.after
    if isinstance(code.file, ScriptChange) and whole.count("<script") + code.path.endswith(".astro") > 1:
        return  # each script has its own scope
    changed = (node for node in code.nodes("lexical_declaration") if code.is_changed(node))
    for block in dict.fromkeys(node.parent() for node in changed):
        seen: dict[str, SgNode] = {}
        for name in (name for node in parts(block) if node.kind() == "lexical_declaration" for name in _names(node)):
            first = seen.setdefault(name.text(), name)
            if (
                first is not name
                and (code.is_changed(first) or code.is_changed(name))
                and not code.document.syntax_errors
            ):
                place = name if code.is_changed(name) else first
                yield _hit(first_line(place), f"`{name.text()}` is declared twice in one block")


def _names(declaration: SgNode) -> list[SgNode]:
    targets = [name for declarator in parts(declaration) if (name := declarator.field("name"))]
    return [name for target in targets for name in parts(target) or [target] if "identifier" in name.kind()]


def _unbalancing_line(file: FileChange, pair: str) -> int:
    """The start of the hunk after which the count never comes right again."""
    old, new = file.before.document.lines, file.after.document.lines
    line, surplus = 1, 0
    for hunk in file.source.hunks:
        line = line if surplus else hunk.new_start
        was = "".join(old[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count])
        now = "".join(new[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_count])
        surplus += _surplus(now)[_PAIRS.index(pair)] - _surplus(was)[_PAIRS.index(pair)]
    return line


def _json_error(text: str) -> json.JSONDecodeError | None:
    try:
        json.loads(text.removeprefix("\ufeff"), parse_int=str)
    except json.JSONDecodeError as error:
        return error
    return None


def _surplus(text: str) -> list[int]:
    return [text.count(opening) - text.count(closing) for opening, closing in map(tuple, _PAIRS)]


def _unmatched(document: Document) -> list[int]:
    """A grammar can lag behind its language, so an error in the tree proves less than a bracket with no partner."""
    tokens = [leaf for leaf in leaves(document.root) if not leaf.is_named()]
    is_faulty = document.syntax_errors or any(not token.text() and token.kind() in ")]}" for token in tokens)
    return _surplus("".join(token.text() for token in tokens)) if is_faulty else []


def _hit(line: int, reason: str) -> Hit:
    return Hit(
        line,
        title=f"The file no longer parses: {reason}",
        explanation="Nothing that loads the file can use any of it.",
        fix="Correct the syntax.",
    )


RULE = Rule(
    id="broken-syntax",
    kind="correctness/other",
    severity="high",
    about="""A source file has a lone bracket or a `const` twice over, or a manifest or translation is no longer JSON.

    A file that didn't parse before is left alone, and so are the brackets of new source, which may be a template
    or use syntax that is newer than the grammar. Python has `python-slip`.""",
    check=EachFile(check),
    languages=CODE | {"json"},
    whole_files=True,
    in_components=True,
    fires=(
        Example(
            "Menu.vue", "<script setup>\nconst { t } = useText();\nconst a = 1;\nconst { t } = useText();\n</script>"
        ),
        Example(
            "sum.ts",
            before="function a() {\n  if (b) {\n    c();\n  }\n}",
            after="function a() {\n  if (b) {\n    c();\n}",
        ),
        Example("package.json", before='{"name": "shop"}', after='{"name": "shop",}'),
    ),
    near_misses=(
        Example("Menu.vue", "<script>\nconst a = 1;\n</script>\n<script setup>\nconst a = 2;\n</script>"),
        Example("sum.ts", "const a = 1;\nconst { a: b, c = a } = d;\nif (b) {\n  const a = 2;\n}"),
        Example("packages/i18n/tsconfig.json", '{"strict": true,}'),
        Example("locales/de.json", before='{"a": "b"}', after='\ufeff{"a": "c"}'),
        Example("locales/pt.json", "pt-BR.json"),
        Example("starter/package.json", '{"private": {{ private }}}'),
        Example("sum.ts", before="const a = 1;", after="const a = '(' + /[{]/.source; // :)"),
        Example("tsconfig.json", before="{}", after='{"strict": true, // for now\n}'),
    ),
)
