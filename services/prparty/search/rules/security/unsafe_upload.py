from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.security.data_flow import DataFlow, Trust
from prparty.search.analysis.security.sinks import sinks
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import span

_SERVED_FOLDER = regex(r"""["'`/](public|static|www|wwwroot|htdocs|webroot|assets|public_html)(?=["'`/])""")
_TYPE_CHECK = regex(
    r"(?i)file_?filter|\bfilter\s*[:(,]|allowed_?(file|ext|type|mime)|file_?type_?from|DetectContentType"
    r"|(\bif\b|\bunless\b|includes|\.has\(|\.test\()[^\n]{0,120}(mime|content_?type|ext(name|ension)?\b|endswith|suffix)"
)
_LIMIT = regex(r"\b(?:fileFilter|fileSize|maxFileSize)\b")
_STORES = regex(r"(?i)write|save|\bmv|copy|move|rename|create|output|[\"']wb")
_RECEIVES = regex(r"(?i)upload|multipart|FormFile|req(?:uest)?\.files?\b")
_CLIENT_NAME = regex(r"(?i)original_?(file)?name|\.filename\b|keepExtensions|files\.\w+\.name")


def check(code: Code) -> Iterator[Hit]:
    hits = list(_uploads(code))
    if hits and not _TYPE_CHECK.search(code.document.text):
        yield from hits


def _uploads(code: Code) -> Iterator[Hit]:
    for call in code.calls_to(*_middleware_names(code)):
        options = " ".join(_with_definitions(code, argument) for argument in call.arguments)
        if call.receiver or "memoryStorage" in options or not options:
            continue
        lacks = "no type check" + ("" if "fileSize" in options or "maxFileSize" in options else " and no size limit")
        if folder := _SERVED_FOLDER.search(options):
            yield _served(call.node, f"`{call.name}`", folder[1], lacks)
        elif "size" in lacks and _LIMIT.search(code.file.source.before):
            yield Hit(
                _opening(call.node),
                title=f"`{call.name}` accepts uploads of any type and size",
                explanation="Anyone who can reach the route can fill the disk, or store a file that is later run.",
                fix="Allow only the expected file types, and set a limit on the file size.",
                severity="medium",
                kind="security/dos",
            )
    flow = code.shared(DataFlow)
    for sink in sinks(code, "path"):
        target = _with_definitions(code, sink.value)
        folder = _SERVED_FOLDER.search(target)
        if not (folder and _CLIENT_NAME.search(target) and _STORES.search(sink.node.text())):
            continue
        if _RECEIVES.search(code.text) and flow.origin(sink.value).trust != Trust.ARGUMENT:
            yield _served(sink.node, sink.name, folder[1], "no type check")


def _middleware_names(code: Code) -> set[str]:
    packages = ("multer", "formidable", "@koa/multer")
    aliases = (name for found in code.document.imports if found.specifier in packages for name in found.names)
    return {"multer", "formidable", *aliases} - {"diskStorage", "memoryStorage"}


def _with_definitions(code: Code, node: SgNode, depth: int = 3) -> str:
    """Its text, and that of the variables that it names."""
    names = code.document.nodes(*code.grammar.identifiers, "constant", within=node)[:30] if depth else []
    values = {value for name in names for value in code.shared(DataFlow).values(name)[:1]}
    return " ".join([node.text(), *(_with_definitions(code, value, depth - 1) for value in values)])


def _opening(node: SgNode) -> tuple[int, int]:
    first, last = span(node)
    return first, min(last, first + 9)


def _served(node: SgNode, name: str, folder: str, lacks: str) -> Hit:
    return Hit(
        _opening(node),
        title=f"{name} stores uploads under `{folder}` with {lacks}",
        explanation=f"Files under `{folder}` are served to everyone. An uploaded page or script then runs with this "
        "site's authority: in visitors' browsers, or on the server if it executes that file type.",
        fix=f"Allow only the expected file types, limit the size, and store uploads outside `{folder}` under "
        "generated names.",
    )


RULE = Rule(
    id="unsafe-upload",
    kind="security/rce",
    severity="critical",
    about="""Uploads of any type are stored in a folder that is served.

    A stranger can then put a script or a page on the site. Upload middleware that stores elsewhere is a medium
    finding when it loses its type check and size limit. A file that checks types anywhere is left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("multer", "formidable", "ilename", "ileName", "original", ".mv(", "dest", "storage"),
    references=("CWE-434",),
    fires=(
        Example("avatars.js", "const receive = multer({ dest: 'public/avatars' });"),
        Example(
            "avatars.ts",
            """
            import multipart from "multer";
            const FOLDER = path.join(__dirname, "static");
            const storage = multipart.diskStorage({ destination: FOLDER });
            export const receive = multipart({ storage });
            """,
        ),
        Example(
            "views.py",
            """
            def store():
                file = request.files["photo"]
                file.save(os.path.join("static/photos", secure_filename(file.filename)))
            """,
        ),
    ),
    near_misses=(
        Example("imports.js", "const receive = multer({ dest: os.tmpdir() });"),
        Example("avatars.js", "const receive = multer({ dest: 'public/avatars', fileFilter: onlyImages });"),
        Example("avatars.js", "const receive = multer({ dest: '/var/spool', limits: { fileSize: 1e6 } });"),
    ),
)
