from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, vocabulary
from prparty.search.analysis.edits.changed_names import is_newly_used
from prparty.search.analysis.edits.hunks import added_code, replacements
from prparty.search.analysis.security.protections import cleans, escapes_against, sounds_like_markup
from prparty.search.analysis.security.purpose import is_typed_by_people, names_person
from prparty.search.analysis.security.sinks import is_tooling
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.v1.finding_pb2 import Trait

_OUTPUT = regex(
    r"\{\{\{?[^{}\n]{1,400}\}\}|<%[=-][^%\n]{1,400}%>|\{!![^!\n]{1,400}!!\}|\{@html [^}\n]{1,400}\}"
    r"""|(?:v-html|v-text|th:u?text)="[^"\n]{1,400}"|(?<=data-bind=")(?:html|text): [\w.]+|"""
    r"""\{%-? ?autoescape \w+"""
)
_RAW = regex(
    r"\|\s*(?:[Ss]afe(?:HTML)?|raw)\b|\.html_safe\b|^<%(?:==|=\s*raw\b)|^\{\{\{(?!\s*(?:if|each|else|end)\b)|^\{!!|^\{@html|^v-html|^th:utext"
    r"|^html: |^\{\{-?\s*[Ss]afe(?:HTML)? |autoescape (?:off|false)"
)
_ESCAPING_OFF = regex(r"\b(?:raw|safe|html_safe)\b|blocktrans")
# The filter before `safe`, unless it is one of those that leave text as text.
_MAKES_HTML = regex(
    r"\| ?(?!default|trunc|title|upper|lower|cap|trim|join|replace|format|slice|first|last|string|trans|word)"
    r"\w+ ?\| ?safe\b"
)
_WRAPPED = regex(r"\b(\w{1,40})\(([@\w.\[\]:]{1,80})\)|(?<![\w.])([\w.]{1,80}) ?\| ?(\w+)")
_SANITISER = regex(r"(?i)saniti[sz]e\w{0,20}\(|bleach\.|nh3\.|&lt;")
_FROM_REQUEST = regex(r"\bparams\[|\brequest\.(?:GET|POST|args|form)\b")
# The words of an escaper for pages. With any other word in its name, it escapes for something else.
_ESCAPER_WORDS = vocabulary(
    "escape escaped escapejs esc e h j html js javascript json tojson script attr xml force conditional sanitize "
    "sanitise sanitized purify dom bleach clean striptags htmlspecialchars"
)
_TRANSLATORS = vocabulary("_ t T tr Tr trans translate gettext ngettext")
_COUNTS = vocabulary("num count total id index")
_OTHER_TEMPLATES = (".tpl", ".mako", ".jsp", ".haml", ".slim", ".pug")
# Where an escaped output has no mark of its own: each suffix's raw output, and the same output escaped.
_RAW_FORMS = {
    ".svelte": (regex(r"\{@html ([\w.?]{1,80})\}"), "{%s}"),
    ".haml": (regex(r"!= ?([@\w.]{1,80})$"), "= %s"),
    ".pug": (regex(r"!= ?([\w.]{1,80})$"), "= %s"),
    ".slim": (regex(r"== ?([@\w.]{1,80})$"), "= %s"),
    ".jsp": (regex(r"""(?<!value=["'])\$\{([\w.]{1,80})\}"""), '<c:out value="${%s}"/>'),
}
_ANGULAR_HTML = regex(r'\[innerHTML\]="([\w.?]{1,80})"')
_LONGEST_HUNK = 4_000  # characters
_NAME = regex(r"[A-Za-z_][\w.]*")
_STRING = regex(r"""(?<!=)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_SYNTAX = vocabulary("safe Safe SafeHTML safeHTML raw v html th text utext")


def check(file: FileChange) -> Iterator[Hit]:
    if (file.language == "text" and not file.path.endswith(_OTHER_TEMPLATES)) or is_tooling(file.path):
        return
    hits = list(_outputs(file)) or [*_switched_to_raw(file), *_bound_as_html(file)]
    yield from hits or (_unwrapped(file) if file.language != "python" else ())


def _switched_to_raw(file: FileChange) -> Iterator[Hit]:
    """A line that is as it was, but that a value in it is now printed raw."""
    raw, escaped = _RAW_FORMS.get(PurePosixPath(file.path).suffix, (None, ""))
    old = {line.replace(" ", "").strip() for _, line in file.removed} if raw else ()
    for number, line in file.added if old else ():
        if raw and (found := raw.search(line)) and not sounds_like_markup(found[1]):
            was = line.replace(found[0], escaped % found[1])
            if was.replace(" ", "").strip() in old and not _is_made_safe(found[0], file):
                yield _hit(number, f"`{found[1]}` is rendered without escaping", found[1])


def _bound_as_html(file: FileChange) -> Iterator[Hit]:
    """Angular takes scripts out of `[innerHTML]`, so the harm is smaller than with other raw output."""
    bindings = [(number, value) for number, line in file.added for value in _ANGULAR_HTML.findall(line)]
    shown = {output.strip("{} ") for output in _OUTPUT.findall(file.removed_text)} if bindings else set()
    for number, value in bindings:
        is_text = value in shown or (names_person(value) and _is_a_users(value))
        if is_text and not sounds_like_markup(value) and f'[innerHTML]="{value}"' not in file.removed_text:
            yield _hit(number, f"`{value}` is rendered as HTML", value)._replace(
                explanation=f"Angular takes scripts out, but links, images and other markup in `{value}` become part "
                "of the page.",
                severity="medium" if _is_a_users(value) else "low",
            )


def _unwrapped(file: FileChange) -> Iterator[Hit]:
    """A value anywhere in a template's code that stays and loses the escaper around it."""
    for hunk, old, new in file.digest(replacements):
        for match in _WRAPPED.finditer(old[:_LONGEST_HUNK]):
            escaper, value = (match[1], match[2]) if match[1] else (match[4], match[3])
            if not (_escapers(escaper) and _escapes_pages(escaper)) or new.count(match[0]) >= old.count(match[0]):
                continue
            lines = enumerate(new[:_LONGEST_HUNK].split("\n"), hunk.new_start)
            known = {"raw", "safe", *_NAME.findall(old)}
            edited = (pair for pair in lines if pair[1] not in old and known.issuperset(_NAME.findall(pair[1])))
            edited = (pair for pair in edited if not pair[1].lstrip().startswith("<!--"))
            number, line = next((pair for pair in edited if _is_bare(value, pair[1])), (0, ""))
            if number and not _is_needless(escaper, line, file) and not is_newly_used(file, escaper):
                yield _hit(number, f"`{value}` no longer passes through `{escaper}`", value)


def _is_bare(value: str, line: str) -> bool:
    before, found, after = line.partition(value)
    is_whole = bool(found) and not (before[-1:] + after[:1]).strip("({[ ,=>})]|%'\"")
    return is_whole and not _escapers(" ".join(_NAME.findall(before)[-1:]))


def _is_needless(escaper: str, code: str, file: FileChange) -> bool:
    """The template's own escaping does for HTML. ERB has that only under Rails 3 and later."""
    is_plain_erb = file.path.endswith((".erb", ".rhtml")) and not file.change.shared(_may_be_modern_rails)
    is_off = "autoescape off" in file.source.after or _ESCAPING_OFF.search(code) is not None
    return escaper in ("escape", "e", "h", "html_escape", "striptags") and not (
        is_plain_erb or is_off or file.language == "text"
    )


def _may_be_modern_rails(change: WholeChange) -> bool:
    return not change.paths or any(path.endswith("config/application.rb") for path in change.paths)


def _outputs(file: FileChange) -> Iterator[Hit]:
    old = [found for _, line in file.removed for found in _OUTPUT.findall(line)]
    added = (pair for pair in file.added if not pair[1].lstrip().startswith("<!--"))
    new = [(number, found) for number, line in added for found in _OUTPUT.findall(line)]
    if file.path.endswith(".ejs") and "_.each(" in file.source.after:  # in Underscore's templates, `<%-` escapes
        return
    if file.language == "python":  # templates in strings, and not the braces of f-strings
        new = [(number, output) for number, output in new if not output.startswith("{{{")]
    if not new:
        return
    old_raw = Counter(_values(output) for output in old if _is_raw(output, file.path) and not _escapers(output))
    untouched = Counter(old)
    kept = {output for _, output in new}
    gone = [output for output in old if output not in kept]
    was_escaped = {name for output in gone if not _is_raw(output, file.path) for name in _values(output)}
    escaper_of = {name: escaper for output in gone for escaper in _escapers(output) for name in _values(output)}
    lost_sanitised = any(_is_raw(output, file.path) and _escapers(output) and not _values(output) for output in gone)
    for number, output in new:
        values = _values(output)
        if _escapers(output):
            continue
        if untouched[output] and not _is_raw(output, file.path):
            untouched[output] -= 1
        elif old_raw[values]:
            old_raw[values] -= 1
        elif lost := next((name for name in values if name in escaper_of), None):
            # The template's own escaping does for HTML, but not for scripts or addresses.
            is_needed = _is_raw(output, file.path) or not _is_needless(escaper_of[lost], output, file)
            if is_needed and _escapes_pages(escaper_of[lost]):
                yield _hit(number, f"`{lost}` no longer passes through `{escaper_of[lost]}`", lost)
        elif _is_raw(output, file.path) and not any(map(sounds_like_markup, _names(output))):
            value = _exposed(output, set(values) if lost_sanitised else was_escaped)
            if value and not _is_made_safe(output, file) and not _has_moved(output, file):
                hit = _hit(number, f"`{value}` is rendered without escaping", value)
                yield hit._replace(severity="high") if _FROM_REQUEST.search(output) else hit


def _is_made_safe(output: str, file: FileChange) -> bool:
    """Whether a helper in the file, or code that comes with the change, prepares HTML for it."""
    is_helped = "(" in output and file.shared(_sanitises)
    return not _FROM_REQUEST.search(output) and (is_helped or file.change.shared(_adds_sanitiser))


def _sanitises(file: FileChange) -> bool:
    return _SANITISER.search(file.source.after) is not None


def _adds_sanitiser(change: WholeChange) -> bool:
    return any(map(_SANITISER.search, change.shared(added_code)))


def _has_moved(output: str, file: FileChange) -> bool:
    return not file.change.shared(_removed_outputs).get(output, set()) <= {file.path}


def _removed_outputs(change: WholeChange) -> dict[str, set[str]]:
    paths: dict[str, set[str]] = {}
    for path, file in change.files.items():
        for output in _OUTPUT.findall(file.removed_text):
            paths.setdefault(output, set()).add(path)
    return paths


def _is_raw(output: str, path: str) -> bool:
    return _RAW.search(output) is not None or (path.endswith(".ejs") and output.startswith("<%-"))


def _names(output: str) -> list[str]:
    return [name.removesuffix(".html_safe") for name in _NAME.findall(_STRING.sub("", output)) if name not in _SYNTAX]


def _escapers(output: str) -> list[str]:
    short = ("e", "j", "tojson", "json_script", "js", "urlquery", "urlize")
    names = _names(output)
    return [name for name in names if name in short or name[:5] == "clean" or escapes_against(name.rpartition(".")[2])]


def _escapes_pages(escaper: str) -> bool:
    words = name_words(escaper.rpartition(".")[2])
    return _ESCAPER_WORDS.issuperset(words)


def _values(output: str) -> tuple[str, ...]:
    """The names that it prints, without its filters."""
    escapers = _escapers(output)
    names = (name for name in _names(_STRING.sub("", output).partition("|")[0]) if name not in escapers)
    return tuple(name for name in names if name.rpartition(".")[2] not in _TRANSLATORS)


def _exposed(output: str, was_escaped: set[str]) -> str | None:
    values = _values(output)
    if values[:1] == ("autoescape",):
        return "autoescape off"
    if _FROM_REQUEST.search(output):
        return next(iter(values), None)
    if '"#{' in output and "${" not in output:  # a Thymeleaf message
        return None
    if any(value == "include" or "help" in value for value in values):
        return None
    # A helper that is given the value may well be there to make HTML of it.
    if any(f"{value}(" in output and (value not in was_escaped or cleans(value)) for value in values):
        return None
    if _MAKES_HTML.search(output) and was_escaped.isdisjoint(values):
        return None
    texts = (value for value in values if _COUNTS.isdisjoint(name_words(value)) and f"{value}=" not in output)
    return next((value for value in texts if value in was_escaped or _is_a_users(value)), None)


def _is_a_users(value: str) -> bool:
    """Most names and titles in a template are the program's own."""
    return is_typed_by_people(value) and (names_person(value) or name_words(value)[-1] not in ("name", "title"))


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
    `raw`, `{{{…}}}`, `v-html` and the like), and new raw output of a user's name, title or comment. Raw output of
    request input is high. Translations, values whose names say that they are markup, new output that a helper or a
    filter prepares, and changes that bring a sanitiser with them are left alone. Text in Angular's `[innerHTML]` is
    reported for its markup, since scripts are taken out.""",
    check=EachFile(check),
    languages={"html", "component", "python", "text"},
    references=("CWE-79",),
    fires=(
        Example("a.component.html", '<p [innerHTML]="comment.body"></p>', before="<p>{{ comment.body }}</p>"),
        Example(
            "a.erb", "<% js = \"go('#{user.name}')\" %>", before="<% js = \"go('#{escape_javascript(user.name)}')\" %>"
        ),
        Example("a.erb", "<%= user.name %>", before="<%= h(user.name) %>"),
        Example("post.html", "<p>{{ post.teaser|safe }}</p>", before="<p>{{ post.teaser }}</p>"),
        Example("post.html", "<script>go('{{ slug }}')</script>", before="<script>go('{{ slug|escapejs }}')</script>"),
        Example("Note.svelte", "<p>{@html note.text}</p>", before="<p>{note.text}</p>"),
        Example("show.html.haml", "%p!= shop.city", before="%p= shop.city"),
        Example("shop.jsp", "<td>${shop.city}</td>", before='<td><c:out value="${shop.city}"/></td>'),
        Example("show.html.erb", "<h1><%= raw @user.name %></h1>"),
    ),
    near_misses=(
        Example("a.html", "<p>{{ drawing }}</p>", before="<p>{{ drawing|escape }}</p>"),
        Example("a.html", "<p>{{ user.bio|paragraphs|safe }}</p>"),
        Example("a.html", '<li th:utext="#{steps.first}"></li>', before='<li th:text="#{steps.first}"></li>'),
        Example("a.html", "<p>{{ hit.author }}</p>", before="<p>{{ hit.author|striptags }}</p>"),
        Example("list.html", "<li>{{ engine.name|safe }}</li>"),
        Example(
            "a.html", '<a href="{{ link }}">{{ path }}</a>', before='<a href="{{ path|urlencode }}">{{ path }}</a>'
        ),
        Example(
            "Note.vue",
            '<template><p v-html="showNote(note)"></p></template>\n'
            "<script setup>\nconst showNote = (text) => DOMPurify.sanitize(text)\n</script>",
        ),
        Example("a.erb", "<%= user.name %>", before="<%= h(user.name) %>", unchanged={"config/application.rb": "\n"}),
        Example("post.html", "<div>{{ post.body_html|safe }}</div>"),
        Example("post.html", "<h2>{{ post.title|safe }}</h2>", before="<h1>{{ post.title|safe }}</h1>"),
    ),
)
