"""The calls that must not be given a stranger's input, and the input that reaches them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, vocabulary
from prparty.domain.secrets import mask
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.request_input import reads_request
from prparty.search.engine.rule import Hit
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import first_line, parts, text_of

Danger = Literal["sql", "shell", "eval", "load", "path", "url", "redirect", "html", "response"]

_ADDRESS_OPTION = regex(r"""["']?(?:ur[il]|host(?:name)?|baseURL)\b""")
JQUERY_INSERTS = ("append", "prepend", "after", "before", "replaceWith", "$", "bindPopup")
# Each entry is `receivers.names`, with `|` between choices. No receiver means a bare call, and `*` any or none.
# `:N` picks an argument other than the first, and `:*` all of them.
_SINKS: dict[str, dict[Danger, str]] = {
    "javascript": {
        "sql": "*.query|execute|raw|whereRaw|orWhereRaw|andWhereRaw|havingRaw|orderByRaw|groupByRaw|joinRaw|literal "
        "*.$queryRawUnsafe|$executeRawUnsafe|unsafe|prepare|where|andWhere|orWhere|having db.all|get|run|exec",
        "shell": ".exec|execSync|execaCommand|spawn|spawnSync "
        "child_process|childProcess|cp|shell|shelljs.exec|execSync|spawn|spawnSync",
        "eval": ".eval .Function:* vm.runInNewContext|runInThisContext|runInContext|Script "
        "ejs|pug|Handlebars|handlebars|nunjucks|_.render|compile|renderString|template",
        "load": "*.unserialize",
        "path": "*.readFile|readFileSync|writeFile|writeFileSync|createReadStream|createWriteStream|sendFile|mv "
        "fs|promises|fsp.unlink|unlinkSync|rm|rmSync|readdir|readdirSync|appendFile|open|rename|copyFile res.download",
        "url": ".fetch|axios|got|needle axios|got|http|https|superagent|httpService.get|post|put|delete|request "
        "page.goto",
        "redirect": "res|response|reply|ctx|c|NextResponse|Response.redirect:* .redirect location.assign|replace",
        "html": "document.write|writeln *.insertAdjacentHTML:1 *.bypassSecurityTrustHtml|createContextualFragment|html "
        "*.SafeString|unsafeHTML *." + "|".join(JQUERY_INSERTS),
        "response": "res|response.send|write|end",
    },
    "python": {
        "sql": "*.execute|executemany|executescript|exec_driver_sql|raw|RawSQL|read_sql|read_sql_query|fetchrow|extra "
        ".text sa|sqlalchemy|db.text",
        "shell": "os.system|popen *.getoutput|getstatusoutput|create_subprocess_shell|exec_command "
        "subprocess|.run|call|check_call|check_output|Popen",
        "eval": ".eval|exec *.render_template_string env|jinja_env|Environment.from_string jinja2.Template",
        "load": "pickle|cPickle|marshal|dill|jsonpickle.loads|load|decode yaml.unsafe_load",
        "path": ".open|send_file|FileResponse os.remove|unlink|listdir|rename|makedirs shutil.rmtree|copy|move:* "
        "flask.send_file file|upload|f|uploaded_file.save",
        "url": "requests|httpx.get|post|put|patch|delete|head *.urlopen requests|httpx.request:1 "
        "client|session.get|post",
        "redirect": ".redirect|HttpResponseRedirect|HttpResponsePermanentRedirect|RedirectResponse flask.redirect",
        "html": "*.mark_safe|Markup|SafeString|format_html",
        "response": ".HttpResponse|HttpResponseBadRequest|HttpResponseNotFound|HTMLResponse|make_response",
    },
    "go": {
        "sql": "*.Query|QueryRow|Exec|Prepare|Raw|Where|Order|OrderBy|Having|Queryx|QueryRowx|MustExec "
        "*.QueryContext|QueryRowContext|ExecContext|PrepareContext:1",
        "shell": "exec.Command|CommandContext:*",
        "path": "os|ioutil.Open|OpenFile|Create|ReadFile|WriteFile|Remove|RemoveAll|ReadDir|MkdirAll http.ServeFile:2 "
        "c|ctx.File|SendFile|FileAttachment c|ctx.SaveUploadedFile:1",
        "url": "http|client|httpClient|DefaultClient.Get|Post|Head|PostForm http.NewRequest:1 "
        "http.NewRequestWithContext:2",
        "redirect": "http.Redirect:2 c|ctx.Redirect:*",
        "html": "template.HTML|JS|HTMLAttr",
        "response": "w.Write io.WriteString:1 fmt.Fprintf|Fprint:*",
    },
    "java": {
        "sql": "*.executeQuery|executeUpdate|execute|prepareStatement|createQuery|createNativeQuery|queryForList "
        "*.queryForObject|queryForMap jdbcTemplate|jdbc.query|update",
        "shell": "getRuntime|runtime.exec .ProcessBuilder:*",
        "eval": "engine|scriptEngine|shell.eval|evaluate *.parseExpression ctx|InitialContext.lookup",
        "load": ".ObjectInputStream|XMLDecoder *.fromXML",
        "path": ".File|FileInputStream|FileOutputStream|FileReader|FileWriter|FileSystemResource|UrlResource:* "
        "Files.readAllBytes|readString|write|delete|newInputStream|copy:*",
        "url": "restTemplate.getForObject|getForEntity|postForObject|postForEntity|exchange .HttpGet|HttpPost",
        "redirect": "*.sendRedirect .RedirectView",
        "response": "getWriter.write|print|println",
    },
    "ruby": {
        "sql": "*.where|not|order|reorder|group|having|joins|pluck|find_by_sql|execute|exec_query|select_all "
        "*.update_all|find_by Arel.sql",
        "shell": ".system|exec|spawn IO|Open3|Kernel.popen|popen3|capture2|capture2e|capture3|system",
        "eval": "*.eval|instance_eval|class_eval|send|public_send ERB.new",
        "load": "Marshal.load|restore YAML|Psych.unsafe_load",
        "path": "File|IO|FileUtils.read|open|write|delete|readlines|binread|rm|rm_rf .send_file",
        "url": "HTTP|HTTParty|Faraday|RestClient|URI.get|post|get_response|open .open",
        "redirect": ".redirect_to",
        "html": ".raw",
    },
}
# Methods whose receiver is the dangerous value.
_RECEIVERS: dict[str, Danger] = {
    "html_safe": "html",
    "constantize": "eval",
    **dict.fromkeys(("openStream", "openConnection", "getContent"), "url"),
    **dict.fromkeys(("read_text", "read_bytes", "write_text", "write_bytes"), "path"),
}
_PROPERTIES: dict[str, Danger] = {"innerHTML": "html", "outerHTML": "html", "__html": "html", "href": "redirect"}
_STARTS_SHELL = regex(r"""["'](?:/\w+/)?(?:sh|bash|zsh|cmd|powershell)["'],\s*["'][-/]c""")
_OWN_PATH = regex(
    r"""^(?:new )?(?:URL|urljoin)\(["'`]/\w|originalUrl|nextUrl(?!\.search)|URL\.Path|(?i:refer|header.{0,20}host)"""
)
_TYPED_IN = regex(r"(?:raw_)?input\(|(?:sys|process)\.argv\[|os\.Args\[|ARGV\[")
_SHELL_OPTION = regex(r"\bshell: ?true")
_PROMISED_EXEC = regex(r"(\w{1,40}) = (?:util\.)?promisify\((?:\w{1,20}\.)?exec\)")
_EXEC_WRAPPER = regex(r"exec(?:Async|Promise|Remote|Shell){1,2}\b")
_HTTP_CLIENT = regex(r"httpx\.|aiohttp\.|requests\.Session|http\.(?:Default)?Client")
# The fields of a typed request whose names say that they hold an address or a path, and so are text.
_LOCATIONS = vocabulary("url uri link endpoint host hostname webhook next redirect path file filename folder dir")
_MOST_NAMES = 12
_MINIFIED_LINE = 5_000  # characters
_TOOLING = regex(
    r"(?i)(^|/)([\w-]{0,40}migrat\w+|seeds?|scripts?|tools?|bin|build|alembic|fixtures|examples?|bench\w*|\.github)/"
    r"|^(?:[\w-]{1,60}-)?docs/"
    r"|(^|/)(setup|(gulp|grunt|nox|fab|mage)file|[\w.]+\.config)\.\w+$|\.rake$"
)


class Sink(NamedTuple):
    danger: Danger
    name: str  # as the author wrote it
    node: SgNode
    value: SgNode


class Flow(NamedTuple):
    sink: Sink
    source: str  # the expression that reads the request


def sinks(code: Code, danger: Danger) -> list[Sink]:
    return [sink for sink in code.shared(_all_sinks) if sink.danger == danger]


def untrusted_flows(code: Code, danger: Danger) -> Iterator[Flow]:
    flow = code.shared(DataFlow)
    for sink in sinks(code, danger):
        trust, source, _ = flow.origin(sink.value)
        is_location = trust == Trust.TYPED and danger in ("path", "url", "redirect") and _names_location(source)
        if source and (trust == Trust.UNTRUSTED or is_location):
            yield Flow(sink, quoted(source))


def _names_location(source: SgNode | None) -> bool:
    words = name_words(text_of(source)[-200:])
    return not _LOCATIONS.isdisjoint(words[-1:]) or words[-2:] == ("file", "name")


def chosen_hosts(code: Code, danger: Danger) -> Iterator[Flow]:
    """The flows into an address whose host the input decides, and not just its path or query."""
    flow = code.shared(DataFlow)
    for found in untrusted_flows(code, danger):
        value = found.sink.value
        texts = [found.source.strip("`"), *(node.text() for node in (value, *flow.values(value)))]
        is_own = any(map(_OWN_PATH.search, texts)) or found.source.endswith(("location.search`", "location.hash`"))
        if flow.origin(value).leads and not is_own:
            yield found


def at_the_edit(hit: Hit, sink: Sink, code: Code) -> Hit:
    """Where the sink is as it was, the hit moves to the edited assignment that feeds it."""
    if code.is_changed(sink.node):
        return hit
    flow = code.shared(DataFlow)
    names = code.document.nodes(*code.grammar.identifiers, within=sink.value)[:_MOST_NAMES]
    values = (value for name in names for value in flow.values(name) if code.is_changed(value))
    edited = next((value for value in values if flow.origin(value).trust == Trust.UNTRUSTED), sink.node)
    return hit._replace(at=edited, key=sink.node.text())


def is_typed_in(value: SgNode, code: Code) -> bool:
    """Whether it is what someone typed at a prompt or on the command line."""
    flow = code.shared(DataFlow)
    is_typed = any(_TYPED_IN.match(node.text()) for node in (value, *flow.values(value)[:1]))
    return is_typed and flow.origin(value).trust != Trust.SAFE


def is_tooling(path: str) -> bool:
    """Whether the file is run by the project's own people, and not on behalf of its users."""
    return _TOOLING.search(path) is not None


def quoted(node: SgNode) -> str:
    """An expression, short enough for a sentence."""
    text = " ".join(mask(node.text()[:400]).replace("`", "'").split())
    return f"`{text}`" if len(text) <= 60 else f"`{text[:56].rstrip()}…`"


@cache
def _table(language: str) -> dict[str, list[tuple[Danger, list[str], str]]]:
    by_name = defaultdict(list)
    for danger, entries in _SINKS["javascript" if language in JAVASCRIPT else language].items():
        for entry in entries.split():
            receivers, _, rest = entry.partition(".")
            names, _, position = rest.partition(":")
            for name in names.split("|"):
                by_name[name].append((danger, receivers.split("|"), position or "0"))
    return dict(by_name)


def _all_sinks(code: Code) -> list[Sink]:
    calls = [*code.calls_to(*_table(code.language), *_RECEIVERS), *_calls_in_helpers(code)]
    calls = [call for call in calls if call.name != "exec" or not code.shared(DataFlow).local_function(call)]
    found = [sink for call in calls for sink in _call_sinks(call, code.language)]
    if any(sink.name.startswith(("`client.", "`session.")) for sink in found) and not _HTTP_CLIENT.search(
        code.document.text
    ):
        found = [sink for sink in found if sink.danger != "url" or not sink.name.startswith(("`client.", "`session."))]
    if code.language in JAVASCRIPT and "exec" in code.document.text:
        found += _wrapped_shells(code)
    if code.language == "ruby":
        found += [Sink("shell", "a backtick command", node, node) for node in code.nodes("subshell")]
    if code.language in JAVASCRIPT and any(word in code.text for word in ("HTML", "location")):
        found += _property_sinks(code)
    # A minifier gives one name to many variables, so there only input that is read in place can be followed.
    lines = code.document.lines
    return [
        sink
        for sink in found
        if len(lines[first_line(sink.node) - 1]) < _MINIFIED_LINE or reads_request(sink.value.text(), code.language)
    ]


def _wrapped_shells(code: Code) -> Iterator[Sink]:
    """The calls of a program's own forms of `exec`. One for another machine takes that machine first."""
    promised = _PROMISED_EXEC.findall(code.document.text) if "promisify(" in code.document.text else []
    for call in code.calls_to(*sorted({*promised, *_EXEC_WRAPPER.findall(code.text)} - {"exec"})):
        commands = call.arguments[1:2] if "Remote" in call.name else call.arguments[:1]
        yield from (Sink("shell", f"`{call.name}`", call.node, command) for command in commands if not call.receiver)


def _calls_in_helpers(code: Code) -> Iterator[Call]:
    """The calls in this file's untouched functions, where the code in view hands them request input."""
    flow, seen = code.shared(DataFlow), {function.node for function in code.functions}
    if len(code.spans) == 1 and code.spans[0][1] - code.spans[0][0] + 1 >= len(code.document.lines):
        return
    for call in code.calls:
        helper = flow.local_function(call)
        if helper and helper.node not in seen and any(flow.origin(a).trust == Trust.UNTRUSTED for a in call.arguments):
            seen.add(helper.node)
            yield from code.document.calls(within=helper.node)


def _call_sinks(call: Call, language: str) -> Iterator[Sink]:
    if call.name in _RECEIVERS and call.receiver:
        yield Sink(_RECEIVERS[call.name], f"`{call.name}`", call.node, call.receiver)
    receiver = call.chain[-2].rpartition("::")[2] if len(call.chain) > 1 else ""
    for danger, receivers, position in _table(language).get(call.name, ()):
        if ("*" in receivers or receiver in receivers) and (danger != "shell" or _uses_shell(call, language)):
            values = call.arguments if position == "*" else call.arguments[int(position) :][:1]
            if not values and (keyword := call.keywords.get("where" if danger == "sql" else "url")):
                values = parts(keyword) if keyword.kind() == "list" else [keyword]
            if danger == "url" and values and values[0].kind() == "object":
                values = [option for option in parts(values[0]) if _ADDRESS_OPTION.match(option.text())]
                values = [option.field("value") or option for option in values]
            if danger == "shell" and position == "*":  # what follows the script is its arguments, which are safe
                values = [script for flag, script in pairwise(values) if flag.text()[1:-1] in ("-c", "/c")]
            is_tagged = call.node.field("arguments") in values  # a tagged template binds its values
            name = f"`{receiver}.{call.name}`" if receiver.isidentifier() else f"`{call.name}`"
            yield from (Sink(danger, name, call.node, value) for value in values if not is_tagged)


def _uses_shell(call: Call, language: str) -> bool:
    if language == "python" and call.name in ("run", "call", "check_call", "check_output", "Popen"):
        return text_of(call.keywords.get("shell")) == "True" or bool(_STARTS_SHELL.search(call.node.text()))
    if call.name in ("spawn", "spawnSync") and language != "ruby":
        return bool(_SHELL_OPTION.search(call.node.text()))
    if call.name in ("Command", "CommandContext", "ProcessBuilder"):
        return bool(_STARTS_SHELL.search(call.node.text()))
    return language != "ruby" or len(call.arguments) == 1


def _property_sinks(code: Code) -> Iterator[Sink]:
    for node in code.nodes("assignment_expression", "augmented_assignment_expression", "pair"):
        target = text_of(node.field("left") or node.field("key"))
        name, value = target.rpartition(".")[2], node.field("right") or node.field("value")
        if value and name in _PROPERTIES and (name != "href" or target.endswith("location.href")):
            shown = "dangerouslySetInnerHTML" if name == "__html" else target[-60:]
            yield Sink(_PROPERTIES[name], f"`{shown}`", node, value)
