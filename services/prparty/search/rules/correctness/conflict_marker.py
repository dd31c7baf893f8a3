from collections.abc import Iterator

from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code


def check(code: Code) -> Iterator[Hit]:
    is_prose = code.language == "markdown" or code.path.endswith((".rst", ".txt", ".adoc"))
    number = next((number for number, line in code.lines() if line.startswith("<<<<<<< ")), 0)
    # Documentation about git shows the markers in a code block.
    is_quoted = is_prose and sum(line.startswith("```") for line in code.document.lines[:number]) % 2
    if number and not is_quoted and "\n>>>>>>> " in code.document.text:
        yield Hit(
            number,
            title="A merge conflict is left unresolved",
            explanation="Both versions and git's markers are in the file, so whatever reads it gets neither.",
            fix="Keep the right lines and delete the markers.",
        )


RULE = Rule(
    id="conflict-marker",
    kind="correctness/other",
    severity="high",
    about="""A file holds git's conflict markers.

    Markers in a Markdown code block or in a test are left alone.""",
    check=EachSide(check),
    triggers=("<<<<<<< ",),
    fires=(Example("settings.yaml", "<<<<<<< HEAD\nport: 80\n=======\nport: 8080\n>>>>>>> main\n"),),
    near_misses=(Example("git.md", "```\n<<<<<<< HEAD\none\n=======\ntwo\n>>>>>>> main\n```\n"),),
)
