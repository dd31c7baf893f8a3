from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.habits import worth_telling
from prparty.search.analysis.pages.markup import MARKUP, Element
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, WholeChange
from prparty.syntax.languages import JAVASCRIPT

_ROOT = regex(r"(?im)^[<%]?html\b")


def check(code: Code) -> Iterator[Hit]:
    if "mail" in code.path.lower() or "th:fragment=" in code.document.text:
        return
    if code.file.is_new and code.file.change.shared(_removes_a_page):
        return  # it may be the same page, in another template language
    for element in worth_telling(code, _lacks_lang):
        yield Hit(
            element.span,
            title="`<html>` has no `lang`",
            explanation="A screen reader can't tell which language the page is in, and may read it in the wrong voice.",
            fix='Name the page\'s language, as in `<html lang="en">`.',
        )


def _removes_a_page(change: WholeChange) -> bool:
    return any(_ROOT.search(file.source.before) for file in change.files.values() if file.is_deleted)


def _lacks_lang(element: Element, code: Code) -> bool:
    if element.tag != "html" or element.has("lang", "xml:lang") or element.has_unknown_attributes:
        return False
    parts = {each.tag: each for each in element.descendants()}
    # A template with no title only wraps fragments, and a page with no words leaves its language to a script.
    is_page = "body" in parts and ("title" in parts or code.language in JAVASCRIPT)
    return is_page and any(text.text.strip() for text in parts["body"].texts())


RULE = Rule(
    id="page-without-lang",
    kind="ux/a11y",
    severity="low",
    about="""A page's `<html>` element has no `lang`.

    Screen readers choose their voice by it, and browsers their hyphenation and offers to translate. The rule leaves
    alone emails, samples, wrappers of fragments, and pages with no text.""",
    check=EachSide(check),
    languages=MARKUP,
    triggers=("<html", "<HTML"),
    whole_files=True,
    references=("WCAG 3.1.1",),
    fires=(
        Example("old.html", "<HTML>\n<TITLE>Shop</TITLE>\n<BODY>Shop</BODY>\n</HTML>"),
        Example("base.html", "<html>\n<title>Shop</title>\n<body><h1>Shop</h1></body>\n</html>"),
        Example("layout.tsx", "const Layout = ({ children }) => <html><body>{children}</body></html>;"),
    ),
    near_misses=(
        Example("base.html", '<html th:lang="${language}"><title>Shop</title><body>Shop</body></html>'),
        Example("base.html", "<html {{ attributes }}><title>Shop</title><body>Shop</body></html>"),
        Example("index.html", '<html><title>Shop</title><body><div id="app"></div></body></html>'),
        Example("mailers/layout.html", "<html><title>Shop</title><body>Thank you</body></html>"),
        Example("row.html", '<html><body><p th:fragment="row">Tea</p></body></html>'),
    ),
)
