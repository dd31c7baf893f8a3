"""The text of a comment beside the code."""

from prparty.forges.forge import Anchor, Forge
from prparty.forges.posting.markers import Entry, State, finding_marker
from prparty.reports.markdown import render_finding
from prparty.reports.markdown_text import code_block
from prparty.v1.finding_pb2 import Finding

LONGEST_COMMENT = 60_000  # characters; GitHub refuses more than 65,536


def inline_body(finding: Finding, entry: Entry, anchor: Anchor, forge: Forge, *, plain: bool) -> str:
    blocks = [finding_marker(entry), render_finding(finding, plain=plain, inline=True)]
    if finding.HasField("replacement"):
        blocks.append(_replacement(finding, anchor, forge.suggestion_tag(anchor)))
    blocks.append(f"<sub>A maintainer can answer `/prparty dismiss {entry.id} REASON`.</sub>")
    return "\n\n".join(filter(None, blocks))


def restated(body: str, old: Entry, new: Entry, banner: str) -> str:
    """The same comment in a new state. One that is not open has a banner as its first paragraph."""
    paragraphs = body.replace("\r\n", "\n").split("\n\n")[1 if old.state == State.OPEN else 2 :]
    return "\n\n".join([finding_marker(new), *([] if new.state == State.OPEN else [banner]), *paragraphs])


def _replacement(finding: Finding, anchor: Anchor, tag: str | None) -> str:
    """One click replaces the anchored lines with the block, so both must be exactly the finding's."""
    block = code_block(finding.replacement, tag or "")
    is_verbatim = block.partition("\n")[2].rpartition("\n")[0] == finding.replacement.removesuffix("\n")
    if tag and is_verbatim and (anchor.first, anchor.last) == (finding.line_start, finding.line_end):
        return block
    return code_block(finding.replacement) if finding.replacement else ""
