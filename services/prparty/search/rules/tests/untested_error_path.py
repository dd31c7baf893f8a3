from collections.abc import Iterator
from functools import cache

from prparty.domain.patterns import regex
from prparty.search.analysis.testing.reach import (
    NewFunction,
    added_functions,
    known_tests,
    new_functions,
    with_their_tests,
)
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.complexity import complexity
from prparty.syntax.languages import CODE

_LONGEST_QUOTE = 20  # lines
_REFUSAL = regex(
    r"(?:[sS]tatus(?:_code)?|code|abort|HTTPException)[(=:] ?4\d\d\b|\), 4\d\d$"
    r"|^\s*(?:throw new|raise) (?!NotImplemented)[A-Z]"
    r"|\bif\b.{1,200} throw new |Status(?:BadRequest|NotFound|Forbidden|Unauthorized|Conflict)|\berrors\.New\("
    r"|\.badRequest\(|status: :(?:unprocessable|bad_request|not_found|forbidden)"
)
_OWN_FAILURE = regex(r"(?i)\b5\d\d\b|_5\d\d_|internal.?server")  # no input leads there
_READS_INPUT = regex(r"\b(?:req|request)\.(?:files?|body|json|form|data|POST|FILES)\b|@RequestBody|FormFile\(|\.Body\b")
_STORES = regex(r"(?i)(?:\.|\b)(?:insert|create|update|upsert|save|commit)\w*\(|\binsert into\b")
_ASSERTS = regex(r"(?i)assert|expect|should|verify|\brequire\.|\bt\.\w+\(")
_TESTS_A_FAILURE = regex(
    r"(?i)\b(?:40\d|41[0-5]|42[29]|50[0-4])\b|throw|raise|reject|\bfail(?:s|ure|ed)\b|invalid|exception|panics"
    r"|(?<!no)(?<!t\.)error\b|(?:want|expect(?:ed)?)_?err|err == nil"
    r"|bad_?request|not_?found|forbidden|unauthori|unprocess"
)


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    searched, tests = set(files), change.shared(known_tests)
    if not tests:
        return
    expects_failure = cache(lambda path: _TESTS_A_FAILURE.search(tests.get(path, "")) is not None)
    asserts = cache(lambda path: _ASSERTS.search(tests.get(path, "")) is not None)
    routes = [new for new in change.shared(new_functions) if new.file in searched and new.route]
    for new in with_their_tests(change, [new for new in routes if _refusal(new) or _stores_its_input(new)]):
        first, last = new.span
        # A helper, such as a list of routes, is used by tests that aren't in view.
        if new.tests and all(map(asserts, new.tests)) and not any(map(expects_failure, new.tests)):
            number, line = _refusal(new) or (first, "")
            harm = (
                f"it never runs line {number}, `{excerpt(line, 80)}`. That check could break or vanish unnoticed."
                if line
                else "nothing shows what is stored or answered when the input is missing or wrong."
            )
            yield Hit(
                new.span if last - first < _LONGEST_QUOTE else number,
                title=f"Only the success of `{new.name}` is tested",
                explanation=f"`{new.tests[0]}` never expects a failure, so {harm}",
                fix=f"Add a test that gives `{new.name}` bad input and asserts the error.",
                path=new.file.path,
            )
            return


def _stores_its_input(new: NewFunction) -> bool:
    text = new.function.node.text()
    return bool(_READS_INPUT.search(text) and _STORES.search(text))


def _refusal(new: NewFunction) -> tuple[int, str] | None:
    first, last = new.span
    if complexity(new.function).paths == 1:
        return None  # refusing is all that it does
    lines, doc = new.file.after.document.lines, "".join(node.text() for node in new.function.doc)
    for number, line in enumerate(lines[first - 1 : last], first):
        if (
            _REFUSAL.search(line)
            and line not in doc
            and not _OWN_FAILURE.search("".join(lines[number - 1 : number + 1]))
        ):
            return number, line
    return None


_ROUTE = """
    router.post("/coupons", (req, res) => {
      if (!req.body.code) {
        return res.status(422).json({ error: "Enter a code." });
      }
      res.json(redeem(req.body.code));
    });
    """

RULE = Rule(
    id="untested-error-path",
    kind="tests/edge_cases",
    severity="low",
    about="""A new route can refuse its input or stores it, and its tests cover only success.

    Error branches run rarely, so they break without anyone seeing. The rule speaks once for a change, and is silent
    when a test file that reaches the route expects any failure at all.""",
    check=AllFiles(check, digest=added_functions),
    languages=CODE,
    whole_files=True,
    fires=(
        Example(
            "coupons.js",
            "router.post('/coupons', async (req, res) => res.json(await coupons.insert(req.body)));",
            unchanged={"coupons.test.js": "it('adds', () => api.post('/coupons').send({ code }).expect(200));"},
        ),
        Example(
            "coupons.js",
            _ROUTE,
            unchanged={"coupons.test.js": "it('redeems', () => api.post('/coupons').send({ code }).expect(200));"},
        ),
    ),
    near_misses=(
        Example(
            "coupons.js",
            _ROUTE.replace("!req.body.code", "!store.isUp").replace("422", "503"),
            unchanged={"coupons.test.js": "it('redeems', () => api.post('/coupons').expect(200));"},
        ),
        Example("coupons.js", _ROUTE, unchanged={"coupons.test.js": "export const COUPONS = '/coupons';"}),
        Example(
            "coupons.js",
            _ROUTE,
            unchanged={"coupons.test.js": "it('needs a code', () => api.post('/coupons').send({}).expect(422));"},
        ),
    ),
)
