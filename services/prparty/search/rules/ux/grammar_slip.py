from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.markup import MARKUP
from prparty.search.analysis.text.user_text import phrases
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE

# The verbs of user interfaces that are seldom nouns, cut so that "e", "es" or "ed" completes them.
_STEM = "(?:delet|remov|creat|sav|enabl|disabl|continu|leav|generat|activat|deactivat|restor|renam|receiv|provid|us)"
_VERB = rf"(?:{_STEM}e|add|send|edit|publish|cancel|reset|proceed|submit|connect|find|get)"
_REGULAR = _STEM.replace("|leav", "")
_DETERMINER = r"(?:the|this|these|all|an?|your)\b"
# Each slip, and what replaces it.
_SLIPS = (
    (rf"\b(you (?:want|wish|like)|able|allowed|in order) ({_VERB}|copy|change|update)(?= {_DETERMINER})", r"\1 to \2"),
    (rf"\b(you want|[uU]nable) ({_VERB})\b", r"\1 to \2"),
    (rf"\b(been|(?:will|cannot|can|not|must|should) be) ({_REGULAR})e\b(?! {_DETERMINER})", r"\1 \2ed"),
    (rf"\b(cannot|[cC]ould not|[dD]id not|[uU]nable to|[fF]ailed to|want to|will|must) ({_REGULAR})e[ds]\b", r"\1 \2e"),
    (r"\b([dD]oes(?: not|n't)|[dD]o(?: not|n't)) (exist|match|contain|support|belong)e?s\b", r"\1 \2"),
    (r"\b([dD]oes(?: not|n't)) has\b", r"\1 have"),
    (r"\b(more|less|fewer|greater|longer|shorter|larger|smaller|older|rather) then\b", r"\1 than"),
    (r"\b((?:will|would|may|might|should)(?: not)?|won't) able to\b", r"\1 be able to"),
    (r"\b(think|sure|if) this (an? )", r"\1 this is \2"),
    (r"\b(must|should|cannot) to\b", r"\1"),
    (r"\b([iI])t's own\b", r"\1ts own"),
    (r"\b([yY])our (are|have|can|must|want)\b(?! (?:of|and)\b)", r"\1ou \2"),
    (r"\b(in|to|for|from|of|with|on|check) you (account|password|email|profile|browser|settings)\b", r"\1 your \2"),
    (r"\b(Are you sure) (want|to want)\b", r"\1 you want"),
)
_PATTERNS = [(regex(slip), right) for slip, right in _SLIPS]
_WORTH_A_LOOK = regex(r"\b(?:[yY]our?|be|been|not|cannot|then|to|will|must|own|want|order|this)\b|n't|able |allowed ")


def check(code: Code) -> Iterator[Hit]:
    for phrase in code.shared(phrases):
        for pattern, right in _PATTERNS if _WORTH_A_LOOK.search(phrase.text) else ():
            if match := pattern.search(phrase.text):
                yield Hit(
                    phrase.line_at(match.start()),
                    title=f'"{match[0]}" should be "{match.expand(right)}"',
                    explanation="The sentence is ungrammatical as it stands, and people will read it.",
                    fix=f'Write "{match.expand(right)}".',
                    key=match[0],
                    edit=(match[0], match.expand(right)),
                )
                break


RULE = Rule(
    id="grammar-slip",
    kind="ux/copy",
    severity="low",
    about="""A message has a common slip of English grammar, which a spelling check can't see.

    The rule knows a missing "to", the wrong form of a verb, and "then", "it's" or "your" for the word that sounds
    like it.""",
    check=EachSide(check),
    languages=MARKUP | CODE | {"json", "yaml"},
    fires=(
        Example("ask.html", "<p>Guests will not able to pay.</p>"),
        Example("ask.html", "<p>Do you want delete the draft?</p>"),
        Example("views.py", 'flash("The draft has been delete.")'),
        Example("locales/en.json", '{\n  "gone": "The page does not exists"\n}'),
    ),
    near_misses=(Example("ask.html", "<p>You can successfully delete the draft if you want to.</p>"),),
)
