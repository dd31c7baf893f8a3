// Earlier runs, newest first, each with its permanent link.

import { getJson } from "./api.js";
import { byId, el, fill, link, showProblem } from "./dom.js";
import { counted, dotted, spoken } from "./wording.js";

const PAGE_SIZE = 10;

export async function showHistory() {
  await showRuns("reviews", "Past reviews", "No reviews yet. The first will appear here.");
  await showRuns("evaluations", "Past evaluations");
  if (location.hash === "#history") byId("history").scrollIntoView();
}

async function showRuns(kind, heading, whenEmpty) {
  const list = el("ul.rows.card.padded");
  const more = el("button.quiet.more", `Older ${kind}`);
  async function addPage(token) {
    const page = await getJson(`/v1/${kind}?${new URLSearchParams({ page_size: PAGE_SIZE, page_token: token })}`);
    const items = page.runs.map((run) => item(kind, run));
    list.append(...items);
    if (token) items[0]?.querySelector("a").focus();
    more.hidden = more.disabled = !page.next_page_token;
    more.onclick = () => {
      more.disabled = true;
      addPage(page.next_page_token).catch((error) => {
        more.disabled = false;
        showProblem(error.message);
      });
    };
  }
  await addPage("");
  const content = list.children.length > 0 ? [list, more] : whenEmpty && el("p.faint", whenEmpty);
  fill(byId(`past-${kind}`), content && [el("h2", heading), content]);
}

function item(kind, run) {
  const ending = kind === "reviews" ? run.verdict : run.complete ? "scored" : "incomplete";
  const state = run.state === "finished" ? ending : run.state;
  const when = new Date(run.create_time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const findings = kind === "reviews" && run.state === "finished" && counted(run.findings, "finding");
  const score = run.overall_score !== null && `score ${run.overall_score.toFixed(1)}`;
  const title = link("a", `/${kind}/${encodeURIComponent(run.id)}`, run.title || "A change");
  return el("li.past", el(`span.tag.${state}`, spoken(state)), title, el("span.faint", dotted(findings, score, when)));
}
