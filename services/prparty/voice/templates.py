"""A finding in a character's voice, with no model: the fault and its lines, an aside, and what to do."""

from zlib import crc32

from prparty.domain.prose import fault_of, lines_of, remedy_of
from prparty.domain.taxonomy import kind_of
from prparty.v1.finding_pb2 import Character, Finding
from prparty.voice.phrases import PHRASES

MOST_REFERENCES = 2


def template_line(character: Character.ValueType, finding: Finding) -> str:
    """The same fault gets the same words in every review, so an edited comment does not churn."""
    phrases = PHRASES[character]
    ending, opening = divmod(crc32(finding.fingerprint.encode()), len(phrases.openings))
    aside = phrases.asides.get(kind_of(finding), phrases.asides[""])
    if character == Character.CHARACTER_AEGIS and finding.references:
        aside += f" ({', '.join(finding.references[:MOST_REFERENCES])})"
    return " ".join(
        (
            phrases.openings[opening].format(lines=lines_of(finding), fault=fault_of(finding)),
            aside + ("?" if aside.startswith("What if") else "."),
            phrases.endings[ending % len(phrases.endings)].format(remedy=remedy_of(finding)),
        )
    )
