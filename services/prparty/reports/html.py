"""The result as one self-contained page, in the look of the web page."""

from functools import partial

from prparty.domain.words import word
from prparty.reports import wording
from prparty.reports.coverage import file_tally, other_gaps, unread_files, unread_heading
from prparty.reports.look import templates
from prparty.reports.look.markup import highlighted, prose
from prparty.scoring.damage import BLOCKING_DAMAGE, CHANGES_DAMAGE
from prparty.v1.finding_pb2 import Character, Severity
from prparty.v1.review_pb2 import CharacterResult, ReviewResult, Verdict


def render(result: ReviewResult, *, plain: bool = False) -> str:
    environment = templates()
    environment.filters |= {"prose": prose, "character": partial(word, Character), "severity": partial(word, Severity)}
    damage = result.total_damage
    return environment.get_template("review.html").render(
        result=result,
        plain=plain,
        title=result.description.title or "Review",
        verdict=word(Verdict, result.verdict),
        health="dying" if damage >= BLOCKING_DAMAGE else "wounded" if damage >= CHANGES_DAMAGE else "",
        turns={word(Character, character.character_id): _turn(character) for character in result.characters},
        files=file_tally(result),
        gaps=other_gaps(result),
        unread_heading=unread_heading(result),
        unread=unread_files(result),
        council=_council(result),
        wording=wording,
        highlighted=highlighted,
    )


def _council(result: ReviewResult) -> str:
    if not result.HasField("evaluation"):
        return ""
    from prparty.reports.evaluation.html import section

    return section(result.evaluation)


def _turn(character: CharacterResult) -> tuple[str, str]:
    """The figure's state, and the label above it."""
    damage = f" −{character.total_damage}" if character.total_damage else ""
    if character.timed_out:
        return "timeout", f"Still thinking{damage}"
    return "strike" if character.finding_ids else "miss", wording.turn_name(character) + damage
