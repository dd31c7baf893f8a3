from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.security.data_flow import DataFlow
from prparty.search.analysis.security.sinks import Sink, at_the_edit, quoted, sinks, untrusted_flows
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, JAVASCRIPT
from prparty.syntax.nodes import text_of

_CONFINED = regex(r"\broot\b *[:,}]")  # a root folder for `sendFile`
_UPLOAD = regex(r"(?<![dD]to)(?<!body)\.(?:files?|FILES|FormFile)\b")
_CLIENTS_NAME = regex(r"\.(?:originalname|originalFilename|name)\b")
_FINDER = regex(r"(?i)^(?:find|get\w{0,20}by|get_object_or_404)")
_ARCHIVE = regex(r"zip\.(?:Open|New)Reader|tar\.NewReader|ZipEntry|TarArchiveEntry|Zip::File")
_ENTRY_NAME = regex(r"(?:Join|join|File|resolve)\(.{0,80}\b(?:header|hdr|entry|f|file)\.(?:Name\b(?!\()|getName|name)")
_CONTAINMENT = regex(r"""HasPrefix|IsLocal|startsWith|start_with|\.Rel\(|"\.\.|SecureJoin|\.Base\(""")


def check(code: Code) -> Iterator[Hit]:
    for sink, source in untrusted_flows(code, "path"):
        if not (_CONFINED.search(sink.node.text()) or _is_made_up(sink, source, code) or _was_found(sink, code)):
            hit = Hit(
                sink.node,
                title=f"Request input chooses the file for {sink.name}",
                explanation=f"{source} comes from the caller. With `../` in it, the path leaves its folder and "
                "reaches any file that this service can.",
                fix="Keep only the base name, or resolve the path and refuse it unless it lies inside the folder.",
            )
            yield at_the_edit(hit, sink, code)
    if _ARCHIVE.search(code.text):
        yield from _extractions(code)


def _is_made_up(sink: Sink, source: str, code: Code) -> bool:
    """Upload middleware picks its own paths, and Django and Go cut the client's down to a base name."""
    if not _UPLOAD.search(source) or (code.language == "python" and "FILES" not in source):
        return False
    texts = [source, *(node.text() for node in (sink.value, *code.shared(DataFlow).values(sink.value)))]
    return code.language not in JAVASCRIPT or not any(map(_CLIENTS_NAME.search, texts))


def _was_found(sink: Sink, code: Code) -> bool:
    """Whether the same input is also used to find a record, which a path with `../` in it would not."""
    source = code.shared(DataFlow).origin(sink.value).source
    return (code.document.function_around(sink.node), text_of(source)) in code.shared(_looked_up)


def _looked_up(code: Code) -> set[tuple[Function | None, str]]:
    flow = code.shared(DataFlow)
    return {
        (code.document.function_around(call.node), text_of(flow.origin(value).source))
        for call in code.calls
        if _FINDER.match(call.name)
        for value in (*call.arguments, *call.keywords.values())
    }


def _extractions(code: Code) -> Iterator[Hit]:
    for sink in sinks(code, "path"):
        function = code.document.function_around(sink.node, named=True)
        values = (sink.node, *code.shared(DataFlow).values(sink.value))
        joined = next((value for value in values if _ENTRY_NAME.search(value.text())), None)
        if joined and function and not _CONTAINMENT.search(function.node.text()):
            yield Hit(
                joined,
                title="An archive entry's name chooses where it is written",
                explanation=f"An entry named with `../` makes {quoted(joined)} point outside the folder, so "
                "unpacking a crafted archive overwrites other files.",
                fix="Refuse an entry unless its resolved path lies inside the folder.",
            )


RULE = Rule(
    id="path-traversal",
    kind="security/path_traversal",
    severity="high",
    about="""Request input, or an archive entry's name, becomes part of a file's path.

    `../` then reaches files outside the intended folder. Base names, paths that are tested first and the ids of
    records that were found are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-22",),
    fires=(
        Example("get.js", "function get(req) {\n  const job = { file: req.query.f };\n  fs.readFileSync(job.file);\n}"),
        Example("files.ts", "class Files {\n  get(@Body() dto: FileDto) { return fs.readFileSync(dto.path); }\n}"),
        Example("files.js", "app.get('/f', (req, res) => res.sendFile(path.join(FOLDER, req.query.name)));"),
        Example(
            "unpack.go",
            """
            package unpack
            func All(in io.Reader, folder string) {
                header, _ := tar.NewReader(in).Next()
                target := filepath.Join(folder, header.Name)
                os.Create(target)
            }
            """,
        ),
    ),
    near_misses=(
        Example("up.js", "app.post('/f', (req) => { const { path } = req.file; fs.unlinkSync(path); });"),
        Example(
            "cover.js",
            "async function cover(req, res) {\n  await Book.findByPk(req.params.id);\n"
            "  res.sendFile(`${COVERS}/${req.params.id}.jpg`);\n}",
        ),
        Example(
            "files.js",
            """
            app.get('/f', (req, res) => {
              const file = path.resolve(FOLDER, req.query.name);
              if (!file.startsWith(FOLDER + path.sep)) return res.sendStatus(404);
              res.sendFile(file);
            });
            """,
        ),
    ),
)
