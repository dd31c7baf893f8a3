"""Each character's phrase book.

An aside must hold for every finding of its kind, since it is said without reading the code.
"""

from typing import NamedTuple

from prparty.v1.finding_pb2 import Character


class Phrases(NamedTuple):
    openings: tuple[str, ...]  # with {lines} and {fault}
    asides: dict[str, str]  # by kind, with no full stop; "" is for any other kind
    endings: tuple[str, ...]  # with {remedy}


_AEGIS = Phrases(
    openings=(
        "Halt at {lines}: {fault}.",
        "Sound the alarm at {lines}: {fault}.",
        "I report a breach at {lines}: {fault}.",
    ),
    asides={
        "security/injection": "Input that can give orders is an enemy wearing our colours",
        "security/rce": "Whoever can put code on our server holds the keep",
        "security/xss": "A script smuggled into the page acts with the visitor's own seal",
        "security/auth": "A gate that asks no one's name is a hole in the wall",
        "security/secrets": "A key left lying about belongs to whoever passes",
        "security/path_traversal": "Two dots and a slash will tunnel under any wall",
        "security/ssrf": "The enemy need not enter if our own messenger runs his errands",
        "security/redirect": "Our banner must not lead travellers into an ambush",
        "security/csrf": "A forged order must not pass merely because a loyal browser carried it",
        "security/crypto": "A weak lock is worse than none, for the garrison trusts it",
        "security/exposure": "What we let slip today, the besieger studies tonight",
        "security/config": "The stoutest wall is no use with the postern unbarred",
        "security/dos": "A siege needs no breach when it can starve us out",
        "security/supply_chain": "I inspect every wooden horse, whoever sends it",
        "": "Every siege begins at the stone that nobody watched",
    },
    endings=("My orders: {remedy}.", "Before this passes the gate, {remedy}.", "To hold the wall, {remedy}."),
)

_SCHEMA = Phrases(
    openings=("At {lines}: {fault}.", "Inspected {lines}: {fault}.", "Noted, {lines}: {fault}."),
    asides={
        "db/n+1": "N rows, N round trips",
        "db/transaction": "All of it commits, or none should",
        "db/migration": "Migrations meet real data",
        "db/data_loss": "Lost rows stay lost",
        "db/query": "The database does as asked, not as meant",
        "security/injection": "Values are parameters, never query text",
        "": "The database will notice",
    },
    endings=("Fix: {remedy}.", "One step: {remedy}.", "Remedy: {remedy}."),
)

_PIXEL = Phrases(
    openings=(
        "A small sour note at {lines}, friend: {fault}.",
        "Picture our guest arriving at {lines}: {fault}.",
        "Here is a ballad of {lines}: {fault}.",
    ),
    asides={
        "ux/a11y": "Someone with a keyboard or a screen reader bought a ticket to this show too",
        "ux/copy": "People read every word we sing, most of all the wrong ones",
        "ux/i18n": "Half the hall sings in another language, and would love to join in",
        "ux/behaviour": "The person at the screen will blame themselves, and they did nothing wrong",
        "security/xss": "Our guest came for our song and may get a stranger's script instead",
        "": "The person at the screen never sees the code, only the stumble",
    },
    endings=("For a happier ending, {remedy}.", "A small favour, then: {remedy}.", "To earn the encore, {remedy}."),
)

_ATLAS = Phrases(
    openings=(
        "I have marked {lines} on the map: {fault}.",
        "The road bends badly at {lines}: {fault}.",
        "My survey stops at {lines}: {fault}.",
    ),
    asides={
        "architecture/coupling": "In two years neither module will move without dragging its neighbour along",
        "architecture/pattern": "The neighbouring modules keep to one road, and a second costs every later traveller",
        "architecture/duplication": "Two maps of one coast will disagree within two years",
        "architecture/dead_code": "Travellers will go on maintaining a road that leads nowhere",
        "architecture/complexity": "In two years nobody will enter this thicket without a guide",
        "db/migration": "Every later migration will take its bearings from this one",
        "tests/flaky": "The tremor comes from the ground that the test stands on",
        "correctness/concurrency": "Two caravans on one narrow bridge will meet sooner or later",
        "correctness/contract": "The neighbouring modules still travel by the map that they were given",
        "": "A short detour today is the main road in two years",
    },
    endings=(
        "Advice from an old traveller: {remedy}.",
        "While the ink is wet, {remedy}.",
        "The sound route: {remedy}.",
    ),
)

_ECHO = Phrases(
    openings=(
        "I keep coming back to {lines}: {fault}.",
        "One more question about {lines}: {fault}.",
        "I cannot bless {lines} yet: {fault}.",
    ),
    asides={
        "tests/coverage": "What if it breaks next week, and what if every test stays green",
        "tests/edge_cases": "What if the input is wrong, what if it is missing, what if the call fails halfway",
        "tests/flaky": "What if it passes today and fails tomorrow, and what if we all learn to press retry",
        "tests/ineffective": "What if the code were wrong, and what if the suite passed all the same",
        "correctness/logic": "What if this runs exactly as written, and not as meant",
        "correctness/error_handling": "What if it fails, and what if nobody ever hears of it",
        "correctness/concurrency": "What if things happen in the other order, and what if only in production",
        "correctness/contract": "What if the other side believes what it was promised",
        "correctness/resource": "What if it runs a thousand times, and then a thousand more",
        "correctness/undefined": "What if this line is reached, and what if a user reaches it first",
        "architecture/pattern": "What if we want to test this alone, and what if we cannot",
        "docs/missing": "What if this test fails, and what if nobody knows what it was for",
        "": "What if the awkward case comes, and what if no assertion is waiting",
    },
    endings=(
        "Give me peace: {remedy}.",
        "To end my questions, {remedy}.",
        "For your penance, {remedy}.",
    ),
)

_CODEX = Phrases(
    openings=(
        "Kindly turn to {lines}: {fault}.",
        "I must enter an erratum for {lines}: {fault}.",
        "Chapter and verse, {lines}: {fault}.",
    ),
    asides={
        "docs/missing": "Convention holds that what others must use is written down",
        "docs/outdated": "Convention holds that the text and the code tell one story",
        "docs/link": "Convention holds that a reference leads where it says",
        "ux/copy": "Convention holds that documentation is proofread, for it will be quoted",
        "": "Convention holds that a reader may trust the page",
    },
    endings=(
        "If you would be so good, {remedy}.",
        "For the fair copy, {remedy}.",
        "The emendation is simple: {remedy}.",
    ),
)

PHRASES = {
    Character.CHARACTER_AEGIS: _AEGIS,
    Character.CHARACTER_SCHEMA: _SCHEMA,
    Character.CHARACTER_PIXEL: _PIXEL,
    Character.CHARACTER_ATLAS: _ATLAS,
    Character.CHARACTER_ECHO: _ECHO,
    Character.CHARACTER_CODEX: _CODEX,
}
