// Findings beside their part of the diff, and dialogues.

import { block, linesOf, row, strikes } from "./code.js";
import { byId, el, prose } from "./dom.js";
import { nameOf } from "./stage.js";
import { labels, place, RULES } from "./wording.js";

const MARGIN = 3;
const MOST_LINES = 30;

export const anchorOf = (finding) => `finding-${encodeURIComponent(finding.id)}`;

/** Adds a finding, or brings it up to date. `diff` holds each file's lines. */
export function showFinding(finding, diff) {
  const [shown, fresh] = [byId(anchorOf(finding)), card(finding, diff.get(finding.file) ?? [])];
  if (!shown) byId("findings").lastElementChild.append(fresh);
  else if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
  byId("findings").hidden = false;
}

/** The final word: exactly these findings, in this order. Cards that are already in place stay untouched. */
export function settleFindings(findings, diff) {
  const list = byId("findings").lastElementChild;
  let next = null;
  for (const finding of findings) showFinding(finding, diff);
  for (const finding of findings.toReversed()) {
    const shown = byId(anchorOf(finding));
    if (shown.nextElementSibling !== next) list.insertBefore(shown, next);
    next = shown;
  }
  while (list.firstElementChild !== next) list.firstElementChild.remove();
  byId("findings").hidden = findings.length === 0;
}

export function showDialogue({ topic, exchanges }) {
  const said = exchanges.map((exchange) => speech(exchange.from, exchange.text));
  byId("dialogues").lastElementChild.append(el("div.dialogue.card.padded.stack", el("p.faint", el("code", topic)), said));
  byId("dialogues").hidden = false;
}

function card(finding, lines) {
  const header = el(
    "header",
    el("div", el("h3", prose(finding.title)), el("p.faint", el("span.tag", finding.severity), " ", labels(finding))),
    finding.damage && el("p.blow.eyebrow.play", el("b", `−${finding.damage}`), " ", RULES.actions[finding.action]),
  );
  const advice = el(
    "div.advice.stack",
    finding.voices.map((voice) => speech(voice.character_id, voice.text)),
    el("p", prose(finding.explanation), finding.also_at.length && ` Also at line ${finding.also_at.join(", ")}.`),
    !finding.validated && el("p.faint", RULES.unvalidated),
    finding.suggested_fix && el("p.fix", el("b.eyebrow", "Fix"), " ", prose(finding.suggested_fix)),
  );
  const body = el("div.finding-body", evidence(finding, lines), advice);
  return Object.assign(el(`article.finding.card.${finding.severity}`, header, body), { id: anchorOf(finding), tabIndex: -1 });
}

function evidence(finding, lines) {
  const { file, line_start, line_end, code_snippet, replacement } = finding;
  let near = lines.filter((line) => line.number >= line_start - MARGIN && line.number <= line_end + MARGIN);
  if (near.length > MOST_LINES) near = near.filter((line) => line.kind !== "removed" || strikes(finding, line));
  if (!near.some((line) => line.number === line_start && strikes(finding, line))) {
    const kind = finding.quotes_removed_code ? "removed" : "kept"; // the fault lies outside the diff
    near = code_snippet ? linesOf({ kind, first_line: line_start, text: code_snippet }) : [];
  }
  const proposed = replacement && linesOf({ kind: "added", first_line: line_start, text: replacement });
  return el(
    "div.evidence",
    el("p.place", place(finding)),
    block(near.slice(0, MOST_LINES), (line) => row(line, file, strikes(finding, line))),
    near.length > MOST_LINES && el("p.place", `… to line ${line_end}`),
    proposed && [el("p.place", "Replace with"), block(proposed, (line) => row(line, file, false))],
  );
}

function speech(character, text) {
  const portrait = byId("portrait").content.firstElementChild.cloneNode(true);
  portrait.firstElementChild.setAttribute("href", `#art-${character}`);
  return el(`div.speech.play.${character}`, portrait, el("p.bubble", el("b.eyebrow", nameOf(character)), " ", prose(text)));
}
