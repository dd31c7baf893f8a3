from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.security.data_flow import DataFlow
from prparty.search.analysis.security.sinks import quoted, sinks, untrusted_flows
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

# A root folder for `sendFile`, and the paths that upload middleware makes up itself.
_CONFINED = regex(r"\broot\b *[:,}]|\bfiles?(?:\[\w+\]|\.\w+)?\.(?:path|filepath|tempFilePath|tempfile)\b")
_ARCHIVE = regex(r"zip\.(?:Open|New)Reader|tar\.NewReader|ZipEntry|TarArchiveEntry|Zip::File")
_ENTRY_NAME = regex(r"(?:Join|join|File|resolve)\(.{0,80}\b(?:header|hdr|entry|f|file)\.(?:Name\b(?!\()|getName|name)")
_CONTAINMENT = regex(r"""HasPrefix|IsLocal|startsWith|start_with|\.Rel\(|"\.\.|SecureJoin|\.Base\(""")


def check(code: Code) -> Iterator[Hit]:
    for sink, source in untrusted_flows(code, "path"):
        is_middleware_name = code.language != "python" and source == "`req.file.filename`"
        if not (_CONFINED.search(sink.node.text()) or _CONFINED.search(source) or is_middleware_name):
            yield Hit(
                sink.node,
                title=f"Request input chooses the file for {sink.name}",
                explanation=f"{source} comes from the caller. With `../` in it, the path leaves its folder and "
                "reaches any file that this service can.",
                fix="Keep only the base name, or resolve the path and refuse it unless it lies inside the folder.",
            )
    if _ARCHIVE.search(code.text):
        yield from _extractions(code)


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

    `../` then reaches files outside the intended folder. Base names and paths that are tested first are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-22",),
    fires=(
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
