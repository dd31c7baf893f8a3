// The words for a result.

export const RULES = JSON.parse(document.getElementById("rules").textContent);

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const spoken = (name) => name.replace(/^./, (start) => start.toUpperCase()).replaceAll("_", " ");

export function place({ file, line_start, line_end }) {
  return `${file}:${line_start}${line_end > line_start ? `-${line_end}` : ""}`;
}

export function labels(finding) {
  const finder = finding.rule || `model, ${Math.round(finding.confidence * 100)}% confident`;
  return dotted(...new Set([`${finding.category}/${finding.subcategory}`, finder, ...finding.references]));
}

export function tally(findings) {
  if (findings.length === 0) return "No findings";
  const counts = [...Map.groupBy(findings, (finding) => finding.severity)];
  return `${counted(findings.length, "finding")}: ${counts.map(([name, all]) => `${all.length} ${name}`).join(", ")}`;
}

export function usageText(usage) {
  if (!usage) return "";
  const tokens = usage.input_tokens + usage.output_tokens;
  return dotted(
    usage.calls && `${counted(usage.calls, "model call")}, ${counted(tokens, "token")}`,
    usage.remembered_answers && counted(usage.remembered_answers, "remembered answer"),
    usage.cost && `cost ${usage.cost.toFixed(4)}`,
  );
}
