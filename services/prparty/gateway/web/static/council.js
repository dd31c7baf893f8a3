// The council's scores.

import { byId, el, fill, prose } from "./dom.js";
import { gapItem } from "./result.js";
import { dotted, RULES, spoken } from "./wording.js";

export function showCouncil(evaluation) {
  const { metrics, gaps, recommendations, disagreements, rounds, unscored_reason, notice } = evaluation;
  const scores = [
    el("dl.scores.totals", total("Overall", evaluation.overall_score), total("Quality", evaluation.quality_score)),
    el("dl.scores", RULES.metrics.map((scale) => metric(scale, metrics[scale.name]))),
  ];
  const disputes = disagreements.map(({ between, point, settled_by }) =>
    `${between.map((agent) => RULES.agents[agent]).join(" and ")}: ${point} Settled by: ${settled_by}`);
  const card = el(
    "div.card.padded.stack",
    unscored_reason ? el("p", unscored_reason) : scores,
    gaps.length > 0 && el("ul.rows", gaps.map(gapItem)),
    advice("Recommendations", recommendations.map(({ text }) => text)),
    advice("Where the agents still disagree", disputes),
    rounds.map(round),
    el("p.faint", notice),
  );
  fill(byId("council"), el("h2", "The council's scores"), card).hidden = false;
}

function total(name, score) {
  return el("div", el("dt", name), el("dd", score === null ? "missing" : [el("b", score.toFixed(1)), " / 10"]));
}

function metric({ label, inHours }, figure) {
  if (!figure) return el("div", el("dt", label), el("dd", "missing"));
  const meter = !inHours && Object.assign(el("meter"), { max: 10, value: figure.value, ariaLabel: label });
  const confidence = figure.confidence !== "unspecified" && `${figure.confidence} confidence`;
  const basis = el("p.faint", dotted(spoken(figure.basis), confidence, figure.figures));
  return el("div", el("dt", label), el("dd", el("b", figure.value.toFixed(1)), inHours ? " h" : " / 10", meter, basis));
}

function advice(heading, texts) {
  return texts.length > 0 && el("div", el("h3", heading), el("ul.advice-list", texts.map((text) => el("li", prose(text)))));
}

function round({ number, turns }) {
  const said = (turn) => (turn.absent ? `Absent: ${turn.absence_reason}` : prose(turn.position));
  const items = turns.map((turn) => el("li", el("b", RULES.agents[turn.agent]), " ", said(turn)));
  return el("details", el("summary", `Round ${number}: ${RULES.rounds[number]}`), el("ul.rows.padded", items));
}
