"""Finds where characters meet on the same lines, and what they say to each other there."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prparty.domain.party import MEMBERS
from prparty.domain.prose import fault_of, lines_of, remedy_of
from prparty.v1.finding_pb2 import Character, Dialogue, Exchange, Finding


class Remarks(NamedTuple):
    opens: str  # on the worst finding of the cluster
    adds: str  # on another finding of its own
    seconds: str  # on a finding that it only shares
    closes: str


REMARKS = {
    Character.CHARACTER_AEGIS: Remarks(
        opens="{other}, to the wall at {lines}: {fault}.",
        adds="And while you look there, {other}, the gate stands open at {lines}: {fault}.",
        seconds="I stand with you at {lines}, {other}: an attacker will find it too.",
        closes="Then the breach comes first: {remedy}.",
    ),
    Character.CHARACTER_SCHEMA: Remarks(
        opens="{other}. See {lines}: {fault}.",
        adds="Same place, {lines}. Also: {fault}.",
        seconds="Confirmed, {other}. From {lines} it reaches the database, which runs whatever it is sent.",
        closes="Data first: {remedy}.",
    ),
    Character.CHARACTER_PIXEL: Remarks(
        opens="{other}, come and hear the sour note at {lines}: {fault}.",
        adds="May I add a verse, {other}? At {lines}, {fault}.",
        seconds="And I know who pays for {lines}, {other}: the person who only came to open the page.",
        closes="A duet, then, and the audience comes first: {remedy}.",
    ),
    Character.CHARACTER_ATLAS: Remarks(
        opens="Bring the lamp, {other}, and look at {lines}: {fault}.",
        adds="My map marks the same ground, {other}. At {lines}, {fault}.",
        seconds="The trouble at {lines} lies in the design, {other}, and whatever is built on it will inherit it.",
        closes="Then we mend the road before we travel it: {remedy}.",
    ),
    Character.CHARACTER_ECHO: Remarks(
        opens="{other}, have you seen {lines}? There, {fault}.",
        adds="And what if that is not all, {other}? At {lines}, {fault}.",
        seconds="And what if someone has to test {lines} next month, {other}? Where would they begin?",
        closes="So what do we do first? This: {remedy}.",
    ),
    Character.CHARACTER_CODEX: Remarks(
        opens="{other}, kindly turn to {lines}, where {fault}.",
        adds="A note in the margin, if I may, {other}: at {lines}, {fault}.",
        seconds="Quite so, {other}, and the words at {lines} are documentation, which readers copy as written.",
        closes="Let the record show where we begin: {remedy}.",
    ),
}


def dialogues_among(findings: Iterable[Finding]) -> list[Dialogue]:
    """One for each cluster of overlapping findings that two or more characters hold."""
    dialogues = map(_dialogue, _clusters(findings))
    return [dialogue for dialogue in dialogues if dialogue]


def _clusters(findings: Iterable[Finding]) -> Iterator[list[Finding]]:
    cluster: list[Finding] = []
    reach = 0
    for finding in sorted(findings, key=lambda each: (each.file, each.line_start, each.line_end, each.id)):
        if cluster and (finding.file != cluster[0].file or finding.line_start > reach):
            yield cluster
            cluster, reach = [], 0
        cluster.append(finding)
        reach = max(reach, finding.line_start, finding.line_end)
    if cluster:
        yield cluster


def _dialogue(cluster: list[Finding]) -> Dialogue | None:
    between = sorted({character for finding in cluster for character in finding.characters})
    if len(between) < 2:
        return None
    worst_first = sorted(cluster, key=lambda finding: (not finding.validated, -finding.severity))
    worst = worst_first[0]
    leader = worst.characters[0]
    others = [character for character in between if character != leader]

    exchanges = [_say(leader, REMARKS[leader].opens, worst, to=others[0])]
    for character in others:
        held = [finding for finding in worst_first if character in finding.characters]
        if owned := next((finding for finding in held if finding.characters[0] == character), None):
            exchanges.append(_say(character, REMARKS[character].adds, owned, to=leader))
        else:
            exchanges.append(_say(character, REMARKS[character].seconds, held[0], to=held[0].characters[0]))
    exchanges.append(_say(leader, REMARKS[leader].closes, worst, to=others[0]))
    return Dialogue(
        between=between,
        topic=f"{worst.file}:{worst.line_start}",
        exchanges=exchanges,
        finding_ids=[finding.id for finding in cluster],
    )


def _say(speaker: Character.ValueType, remark: str, finding: Finding, *, to: Character.ValueType) -> Exchange:
    text = remark.format(
        other=MEMBERS[to].name, lines=lines_of(finding), fault=fault_of(finding), remedy=remedy_of(finding)
    )
    exchange = Exchange(text=text)
    setattr(exchange, "from", speaker)  # a keyword in Python
    return exchange
