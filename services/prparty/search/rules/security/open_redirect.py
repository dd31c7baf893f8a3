from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.security.sinks import at_the_edit, chosen_hosts
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

_HEADER = regex(r"\.(?:[gG]et)?[hH]eaders?\b|@(?:Request)?Header|\bHTTP_")  # a link can't set one


def check(code: Code) -> Iterator[Hit]:
    for sink, source in chosen_hosts(code, "redirect"):
        around = [sink.node, *sink.node.ancestors()][-2].text()  # the file's statement that holds it
        # Code that takes the host out of an address does so to judge it.
        if (
            "allow_other_host: false" not in sink.node.text()
            and ".hostname" not in around
            and not _HEADER.search(source)
        ):
            hit = Hit(
                sink.node,
                title=f"Request input chooses where {sink.name} sends the user",
                explanation=f"{source} comes from the caller, so a link to this site can land its visitor on any "
                "other, such as a copy of the sign-in page.",
                fix="Redirect only after checking that the address is on this site.",
            )
            yield at_the_edit(hit, sink, code)


RULE = Rule(
    id="open-redirect",
    kind="security/redirect",
    severity="medium",
    about="""A redirect goes to an address from the request.

    That lends the site's name to phishing links. Addresses under a fixed path, those that are tested first, and those
    from a header are left alone.""",
    check=EachSide(check),
    languages=CODE,
    in_test_folders=True,
    references=("CWE-601",),
    fires=(Example("views.py", 'def done(request):\n    return redirect(request.GET.get("next", "/"))'),),
    near_misses=(
        Example("go.js", "const go = (req, res) => res.redirect(`${req.headers['x-base']}/home`);"),
        Example(
            "go.js",
            "function go() {\n  const to = new URL(searchParams.get('to'));\n  const ours = to.hostname === HOST;\n"
            "  if (ours) location.assign(to.toString());\n}",
        ),
        Example(
            "views.py",
            """
            def done(request):
                target = request.GET.get("next", "/")
                if not url_has_allowed_host_and_scheme(target, None):
                    target = "/"
                return redirect(target)
            """,
        ),
    ),
)
