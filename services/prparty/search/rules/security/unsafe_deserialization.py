from collections.abc import Iterator

from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.purpose import is_acknowledged
from prparty.search.analysis.security.sinks import is_tooling, untrusted_flows
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line


def check(code: Code) -> Iterator[Hit]:
    for sink, source in untrusted_flows(code, "load"):
        yield Hit(
            sink.node,
            title=f"Request input is deserialised by {sink.name}",
            explanation=f"{source} comes from the caller, and this format can build any object, which runs code.",
            fix="Read the data as JSON, and check it against a schema.",
        )
    for call in code.calls_to("load", "load_all") if code.language == "python" else ():
        loader = call.keywords.get("Loader") or next(iter(call.arguments[1:]), None)
        is_unsafe = loader is None or loader.text().rpartition(".")[2] in ("Loader", "UnsafeLoader", "CLoader")
        if call.chain[:-1] == ("yaml",) and is_unsafe and not _is_meant(call, code):
            yield Hit(
                call.node,
                title=f"`{call.callee}` can run code from the document",
                explanation="Without the safe loader, a YAML tag builds any Python object and calls any function.",
                fix=f"Use `yaml.safe_{call.name}`.",
                edit=None if loader else (call.callee, f"yaml.safe_{call.name}"),
                severity="high" if "safe" in replaced_text(code, first_line(call.node)).lower() else "medium",
            )


def _is_meant(call: Call, code: Code) -> bool:
    """Whether the loader is not PyYAML's unsafe one after all, or the author has weighed it."""
    is_other = any(words in code.document.text for words in ("ruamel", "SafeLoader as "))
    return is_other or is_tooling(code.path) or is_acknowledged(code, first_line(call.node))


RULE = Rule(
    id="unsafe-deserialization",
    kind="security/rce",
    severity="critical",
    about="""Data is read with a format that can build arbitrary objects.

    Pickle, Marshal and Java serialisation are reported when the data comes from the request. PyYAML's unsafe loader
    is reported outside build scripts, as medium, or as high where it replaces the safe one.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-502",),
    fires=(
        Example("cart.py", 'def cart(request):\n    return pickle.loads(base64.b64decode(request.COOKIES["cart"]))'),
        Example("config.py", "def read(file):\n    return yaml.load(file)"),
    ),
    near_misses=(Example("config.py", "def read(file):\n    return yaml.load(file, Loader=yaml.SafeLoader)"),),
)
