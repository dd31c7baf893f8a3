from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, vocabulary
from prparty.search.analysis.security.protections import escapes_against, sounds_like_markup
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import language_of
from prparty.v1.finding_pb2 import Trait

_OUTPUT = regex(
    r"\{\{\{?[^{}\n]{1,400}\}\}|<%[=-][^%\n]{1,400}%>|\{!![^!\n]{1,400}!!\}|\{@html [^}\n]{1,400}\}"
    r"""|(?:v-html|th:u?text|\[innerHTML\])="[^"\n]{1,400}"|\{%-? ?autoescape \w+"""
)
_RAW = regex(
    r"\|\s*(?:[Ss]afe(?:HTML)?|raw)\b|\.html_safe\b|^<%(?:==|=\s*raw\b)|^\{\{\{|^\{!!|^\{@html|^v-html|^th:utext"
    r"|^\[innerHTML|^\{\{-?\s*[Ss]afe(?:HTML)? |autoescape (?:off|false)"
)
_NAME = regex(r"[A-Za-z_][\w.]*")
_STRING = regex(r"""(?<!=)"[^"]*"|'[^']*'""")
_SYNTAX = vocabulary("safe Safe SafeHTML safeHTML raw v html th text utext innerHTML")
_PEOPLES_TEXT = vocabulary(
    "name username title comment description message query search q bio email label note notes subject params "
    "request input error summary caption filename branch url"
)


def check(file: FileChange) -> Iterator[Hit]:
    old = [found for _, line in file.removed for found in _OUTPUT.findall(line)]
    new = [(number, found) for number, line in file.added for found in _OUTPUT.findall(line)]
    if language_of(file.path) == "python":  # templates in strings, and not the braces of f-strings
        new = [(number, output) for number, output in new if not output.startswith("{{{")]
    if not new:
        return
    old_raw = Counter(_values(output) for output in old if _is_raw(output, file.path) and not _escapers(output))
    kept = {output for _, output in new}
    gone = [output for output in old if output not in kept]
    was_escaped = {name for output in gone if not _is_raw(output, file.path) for name in _values(output)}
    escaper_of = {name: escaper for output in gone for escaper in _escapers(output) for name in _values(output)}
    lost_sanitised = any(_is_raw(output, file.path) and _escapers(output) and not _values(output) for output in gone)
    for number, output in new:
        values = _values(output)
        if _escapers(output):
            continue
        if old_raw[values]:
            old_raw[values] -= 1
        elif lost := next((name for name in values if name in escaper_of), None):
            # The template's own escaping does for HTML, but not for scripts or addresses.
            if _is_raw(output, file.path) or escaper_of[lost] not in ("escape", "e", "h", "force_escape"):
                yield _hit(number, f"`{lost}` no longer passes through `{escaper_of[lost]}`", lost)
        elif _is_raw(output, file.path) and not any(map(sounds_like_markup, _names(output))):
            value = _exposed(values, set(values) if lost_sanitised else was_escaped)
            if value:
                yield _hit(number, f"`{value}` is rendered without escaping", value)


def _is_raw(output: str, path: str) -> bool:
    return _RAW.search(output) is not None or (path.endswith(".ejs") and output.startswith("<%-"))


def _names(output: str) -> list[str]:
    return [name.removesuffix(".html_safe") for name in _NAME.findall(_STRING.sub("", output)) if name not in _SYNTAX]


def _escapers(output: str) -> list[str]:
    short = ("e", "j", "tojson", "json_script", "js", "urlquery", "urlize")
    names = _names(output)
    return [name for name in names if name in short or name[:5] == "clean" or escapes_against(name.rpartition(".")[2])]


def _values(output: str) -> tuple[str, ...]:
    """The names that it prints, without its filters."""
    escapers = _escapers(output)
    names = (name for name in _names(output.partition("|")[0]) if name not in escapers)
    return tuple(name for name in names if name.rpartition(".")[2] not in ("Tr", "tr", "T"))  # translation helpers


def _exposed(values: tuple[str, ...], was_escaped: set[str]) -> str | None:
    if values[:1] == ("autoescape",):
        return "autoescape off"
    if any(value in ("include", "t") or "help" in value for value in values):
        return None
    return next((v for v in values if v in was_escaped or not _PEOPLES_TEXT.isdisjoint(name_words(v)[-1:])), None)


def _hit(line: int, title: str, value: str) -> Hit:
    if value == "autoescape off":
        title, value = "`autoescape off` renders every value in the block as HTML", "a value"
    else:
        value = f"`{value}`"
    return Hit(
        line,
        title=title,
        explanation=f"Markup or quotes in {value} become part of the page. If a user can influence it, their script "
        "runs for whoever views the page.",
        fix=f"Escape {value} for the place where it is printed, or sanitise it if it must hold HTML.",
        traits=(Trait.TRAIT_IN_USER_INTERFACE,),
    )


RULE = Rule(
    id="unescaped-template",
    kind="security/xss",
    severity="medium",
    about="""A template prints someone's text without escaping.

    It reports an escaping filter that the change takes away, a value that was escaped and is now printed raw (`|safe`,
    `raw`, `{{{…}}}`, `v-html` and the like), and new raw output of a name, title or message. Values whose names say
    that they are markup are left alone.""",
    check=EachFile(check),
    languages={"html", "component", "python"},
    references=("CWE-79",),
    fires=(
        Example("post.html", "<p>{{ post.teaser|safe }}</p>", before="<p>{{ post.teaser }}</p>"),
        Example("post.html", "<script>go('{{ slug }}')</script>", before="<script>go('{{ slug|escapejs }}')</script>"),
        Example("show.html.erb", "<h1><%= raw @user.name %></h1>"),
    ),
    near_misses=(
        Example("post.html", "<div>{{ post.body_html|safe }}</div>"),
        Example("post.html", "<h2>{{ post.title|safe }}</h2>", before="<h1>{{ post.title|safe }}</h1>"),
    ),
)
