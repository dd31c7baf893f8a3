// Plays one review or evaluation, event by event.

import { call } from "./api.js";
import { linesOf } from "./code.js";
import { showCouncil } from "./council.js";
import { byId, el, showProblem } from "./dom.js";
import { settleFindings, showDialogue, showFinding } from "./findings.js";
import { showChange, showOmissions, showStatus, showVerdict } from "./result.js";
import * as stage from "./stage.js";
import { follow, pause } from "./stream.js";
import { counted, dotted } from "./wording.js";

// The rules answer at once, so a review that is watched live is slowed to where each turn can be seen.
const STRIKE_MILLISECONDS = 650;
const MISS_MILLISECONDS = 200;

/** `path` is such as "/reviews/ID". `response` is the stream of a review that this page has just started. */
export async function showRun(path, response = null) {
  const isReview = path.startsWith("/reviews/");
  const handlers = isReview ? reviewHandlers() : evaluationHandlers();
  const onConnection = (connected) => (byId("connection").hidden = connected);
  byId("permalink").href = path;
  byId("cancel").onclick = () => call(`/v1${path}/cancel`, { method: "POST" }).catch((error) => showProblem(error.message));
  showStatus("Loading…");
  try {
    const lastKind = isReview ? "review_complete" : "evaluation_complete";
    for await (const [kind, data] of follow(`/v1${path}`, lastKind, response, onConnection)) {
      byId("cancel").hidden = false;
      const beat = handlers[kind]?.(data);
      if (beat && response && wantsMotion()) await pause(beat);
    }
  } catch (error) {
    byId("verdict").hidden = byId("connection").hidden = true;
    throw error;
  } finally {
    byId("cancel").hidden = true;
  }
}

function wantsMotion() {
  return !byId("plain").checked && !document.hidden && !matchMedia("(prefers-reduced-motion: reduce)").matches;
}

function showStart({ description, files, added_lines, removed_lines, model }) {
  const size = `${counted(files, "file")}, +${added_lines} −${removed_lines}`;
  stage.showTitle(description?.title || "A change", dotted(size, model ? `rules and ${model}` : "rules only"));
}

const councilHandlers = {
  round_start: ({ number }) => showStatus(`The council sits for round ${number}…`),
  evaluation_complete: showCouncil,
};

function evaluationHandlers() {
  byId("stage").classList.add("without-battle");
  return {
    ...councilHandlers,
    evaluation_start: showStart,
    evaluation_complete(evaluation) {
      showCouncil(evaluation);
      showStatus(evaluation.complete ? "The council has scored this change." : "The evaluation is incomplete.");
    },
  };
}

/** A handler may return how long to dwell on its event. */
function reviewHandlers() {
  const diff = new Map();
  let [model, damage, spokenOn] = ["", 0, []];
  const narrate = (text) => showStatus(el("span.play", text), el("span.plain-only", "Reviewing…"));

  function endTurn({ character_id, total_damage }, timed_out) {
    const action = spokenOn.find((finding) => finding.characters[0] === character_id && finding.damage)?.action;
    stage.showTurn({ character_id, total_damage, timed_out, action, finding_ids: spokenOn.map(({ id }) => id) });
    stage.showDamage((damage += total_damage));
    if (total_damage) stage.shakeBoss();
    const did = total_damage ? `strikes for ${total_damage}` : spokenOn.length ? "speaks" : "misses";
    narrate(`${stage.nameOf(character_id)} ${did}${timed_out ? ", and is still thinking" : ""}.`);
    return spokenOn.length ? STRIKE_MILLISECONDS : MISS_MILLISECONDS;
  }

  return {
    ...councilHandlers,
    review_start(start) {
      model = start.model;
      for (const { path, passages } of start.excerpts) diff.set(path, passages.flatMap(linesOf));
      showStart(start);
      showStatus("Running the rules…");
    },
    stage_complete({ stage: ended, findings }) {
      if (ended !== "rules" || !model) return;
      for (const finding of findings) showFinding(finding, diff);
      showStatus(`${model} is reading the change…`);
    },
    character_start({ character_id, name }) {
      spokenOn = [];
      stage.showThinking(character_id);
      narrate(`${name} is thinking…`);
    },
    finding({ finding }) {
      spokenOn.push(finding);
      showFinding(finding, diff);
    },
    character_complete: (end) => endTurn(end, false),
    character_timeout: (end) => endTurn(end, true),
    dialogue: showDialogue,
    review_complete(result) {
      stage.showEnd(result);
      settleFindings(result.findings, diff);
      showOmissions(result);
      showChange(result, diff);
      if (result.evaluation) showCouncil(result.evaluation);
      showVerdict(result);
    },
  };
}
