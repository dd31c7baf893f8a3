"""The calls that must not be given a stranger's input, and the input that reaches them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secrets import mask
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.string_building import holes
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import parts, text_of

Danger = Literal["sql", "shell", "eval", "load", "path", "url", "redirect", "html", "response"]

_ADDRESS_OPTION = regex(r"""["']?(?:ur[il]|host(?:name)?|baseURL)\b""")
JQUERY_INSERTS = ("append", "prepend", "after", "before", "replaceWith", "$", "bindPopup")
# Each entry is `receivers.names`, with `|` between choices. No receiver means a bare call, and `*` any or none.
# `:N` picks an argument other than the first, and `:*` all of them.
_SINKS: dict[str, dict[Danger, str]] = {
    "javascript": {
        "sql": "*.query|execute|raw|whereRaw|orWhereRaw|andWhereRaw|havingRaw|orderByRaw|groupByRaw|joinRaw|literal "
        "*.$queryRawUnsafe|$executeRawUnsafe|unsafe|prepare|where|andWhere|orWhere|having db.all|get|run|exec",
        "shell": ".exec|execSync|execAsync|execaCommand child_process|childProcess|cp|shell|shelljs.exec|execSync",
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
        "sql": "*.execute|executemany|executescript|exec_driver_sql|raw|RawSQL|read_sql|read_sql_query|fetchrow "
        ".text sa|sqlalchemy|db.text",
        "shell": "os.system|popen *.getoutput|getstatusoutput|create_subprocess_shell|exec_command "
        "subprocess|.run|call|check_call|check_output|Popen",
        "eval": ".eval|exec *.render_template_string|from_string jinja2.Template",
        "load": "pickle|cPickle|marshal|dill|jsonpickle.loads|load|decode yaml.unsafe_load",
        "path": ".open|send_file|FileResponse os.remove|unlink|listdir|rename|makedirs shutil.rmtree|copy|move:* "
        "flask.send_file file|upload|f|uploaded_file.save",
        "url": "requests|httpx.get|post|put|patch|delete|head *.urlopen requests|httpx.request:1",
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
        "url": "http|client|DefaultClient.Get|Post|Head|PostForm http.NewRequest:1 http.NewRequestWithContext:2",
        "redirect": "http.Redirect:2 c|ctx.Redirect:*",
        "html": "template.HTML|JS|HTMLAttr",
        "response": "w.Write io.WriteString:1 fmt.Fprintf|Fprint:*",
    },
    "java": {
        "sql": "*.executeQuery|executeUpdate|execute|prepareStatement|createQuery|createNativeQuery|queryForList "
        "*.queryForObject|queryForMap jdbcTemplate|jdbc.query|update",
        "shell": "getRuntime|runtime.exec .ProcessBuilder:*",
        "eval": "engine|scriptEngine|shell.eval|evaluate *.parseExpression|lookup",
        "load": ".ObjectInputStream|XMLDecoder *.fromXML",
        "path": ".File|FileInputStream|FileOutputStream|FileReader|FileWriter|FileSystemResource:* "
        "Files.readAllBytes|readString|write|delete|newInputStream|copy:*",
        "url": "restTemplate.getForObject|getForEntity|postForObject|postForEntity|exchange .URL|HttpGet|HttpPost",
        "redirect": "*.sendRedirect .RedirectView",
        "response": "getWriter.write|print|println",
    },
    "ruby": {
        "sql": "*.where|not|order|reorder|group|having|joins|pluck|find_by_sql|execute|exec_query|select_all "
        "*.update_all Arel.sql",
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
    **dict.fromkeys(("read_text", "read_bytes", "write_text", "write_bytes"), "path"),
}
_PROPERTIES: dict[str, Danger] = {"innerHTML": "html", "outerHTML": "html", "__html": "html", "href": "redirect"}
_STARTS_SHELL = regex(r"""["'](?:/\w+/)?(?:sh|bash|zsh|cmd|powershell)["'],\s*["'][-/]c""")
_OWN_PATH = regex(r"""^(?:new )?(?:URL|urljoin)\(["'`]/\w|originalUrl|nextUrl(?!\.search)|URL\.Path|(?i:refer)""")
_TYPED = regex(r"input\(|(?:sys|process)\.argv\[|os\.Args\[|ARGV\[")
_TOOLING = regex(
    r"(?i)(^|/)(migrat\w+|seeds?|scripts?|tools?|bin|build|alembic|fixtures|examples?|bench\w*|\.github)/"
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
        trust, source = flow.origin(sink.value)
        if trust == Trust.UNTRUSTED and source:
            yield Flow(sink, quoted(source))


def chosen_hosts(code: Code, danger: Danger) -> Iterator[Flow]:
    """The flows into an address whose host the input decides, and not just its path or query."""
    flow = code.shared(DataFlow)
    for found in untrusted_flows(code, danger):
        for value in flow.values(found.sink.value) or [found.sink.value]:
            for before, hole in holes(flow.spelled_out(value)):
                is_at_host = before in ("", "//", "http://", "https://")
                is_own = _OWN_PATH.search(hole.text()) or found.source.endswith(("location.search`", "location.hash`"))
                if is_at_host and not is_own and flow.origin(hole).trust == Trust.UNTRUSTED:
                    yield found


def is_from_outside(value: SgNode, code: Code) -> bool:
    """Not from a request, but still someone else's choice: a function's argument, or what was typed to the program."""
    flow = code.shared(DataFlow)
    trust = flow.origin(value).trust
    is_typed = any(_TYPED.match(node.text()) for node in (value, *flow.values(value)[:1]))
    return trust == Trust.ARGUMENT or (is_typed and trust != Trust.UNTRUSTED)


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
    found = [sink for call in calls for sink in _call_sinks(call, code.language)]
    if code.language == "ruby":
        found += [Sink("shell", "a backtick command", node, node) for node in code.nodes("subshell")]
    if code.language in JAVASCRIPT and any(word in code.text for word in ("HTML", "location")):
        found += _property_sinks(code)
    return found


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
            if not values and "url" in call.keywords:
                values = [call.keywords["url"]]
            if danger == "url" and values and values[0].kind() == "object":
                values = [option for option in parts(values[0]) if _ADDRESS_OPTION.match(option.text())]
                values = [option.field("value") or option for option in values]
            is_tagged = call.node.field("arguments") in values  # a tagged template binds its values
            name = f"`{receiver}.{call.name}`" if receiver.isidentifier() else f"`{call.name}`"
            yield from (Sink(danger, name, call.node, value) for value in values if not is_tagged)


def _uses_shell(call: Call, language: str) -> bool:
    if language == "python" and call.name in ("run", "call", "check_call", "check_output", "Popen"):
        return text_of(call.keywords.get("shell")) == "True" or bool(_STARTS_SHELL.search(call.node.text()))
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
