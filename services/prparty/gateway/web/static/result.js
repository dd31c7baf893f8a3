// The end of a review: the verdict, what was not reviewed, and the whole diff.

import { block, row, strikes } from "./code.js";
import { byId, el, fill, link, listed } from "./dom.js";
import { anchorOf } from "./findings.js";
import { counted, dotted, RULES, spoken, tally, usageText } from "./wording.js";

export function showStatus(...message) {
  fill(byId("status"), el("p.outcome", message));
}

export function showVerdict(result) {
  const outcome = RULES.outcomes[result.verdict];
  const said = outcome ? [el("span.play", outcome, " "), !result.complete && RULES.alsoIncomplete] : RULES.notAnApproval;
  const nothingChanged = result.complete && result.files.length === 0;
  const figures = [el("span.play", `${result.total_damage} damage · `), dotted(tally(result.findings), usageText(result.usage))];
  byId("verdict").classList.add(result.verdict);
  fill(
    byId("status"),
    el("p.stamp", spoken(result.verdict)),
    el("div", el("p.outcome", nothingChanged ? "Nothing changed." : said), el("p.faint", figures)),
  );
}

export function gapItem({ stage, reason, paths }) {
  return el("li", el("span.tag.failed", "gap"), ` ${stage}: ${reason} `, el("span.faint", paths.join(", ")));
}

export function showOmissions({ gaps, files, added_ignores }) {
  const unread = ["failed", "partial", "skipped"].map((status) => {
    const byReason = Map.groupBy(files.filter((file) => file.status === status), (file) => file.reason);
    return [...byReason].map(([reason, group]) =>
      el("li", el(`span.tag.${status}`, status), ` ${group.map((file) => file.path).join(", ")} `, el("span.faint", reason)),
    );
  });
  const failed = new Map(files.filter((file) => file.status === "failed").map((file) => [file.path, file.reason]));
  const otherGaps = gaps.filter(({ paths, reason }) => !paths.length || paths.some((path) => failed.get(path) !== reason));
  const fellShort = gaps.length > 0 || files.some((file) => ["failed", "partial"].includes(file.status));
  const ignores = added_ignores.map(({ file, line, rules }) => el("li", el("code", `${file}:${line}`), " ", rules.join(", ")));
  fill(
    byId("omissions"),
    listed(fellShort ? "Not fully reviewed" : "Skipped", [...otherGaps.map(gapItem), ...unread.flat()]),
    listed("Ignores that this change adds", ignores),
  );
}

export function showChange({ files, findings }, diff) {
  const byFile = Map.groupBy(findings, (finding) => finding.file);
  const shown = files.map((file) => fileDiff(file, diff.get(file.path), byFile.get(file.path) ?? []));
  fill(byId("change").lastElementChild, shown);
  byId("change").hidden = files.length === 0;
}

function fileDiff(file, lines, findings) {
  const size = dotted(`+${file.added_lines} −${file.removed_lines}`, findings.length && counted(findings.length, "finding"));
  const details = el("details.file.card", el("summary", `${file.path} `, el("span.faint", size)));
  const absent = el("p.place", file.reason || "This file's lines are not shown.");
  // A large change has many thousands of lines, so a file is drawn when it is first opened.
  const draw = () => details.append(lines?.length ? block(lines, (line) => annotated(line, file.path, findings)) : absent);
  details.addEventListener("toggle", draw, { once: true });
  return details;
}

function annotated(line, path, findings) {
  const here = findings.filter((finding) => strikes(finding, line));
  const drawn = row(line, path, here.length > 0);
  if (here.length > 0) drawn.classList.add(here[0].severity);
  const starting = here.filter((finding) => finding.line_start === line.number && !finding.quotes_removed_code);
  return [starting.map((each) => link(`a.note.${each.severity}`, `#${anchorOf(each)}`, each.title.replaceAll("`", ""))), drawn];
}
