// Lines of code, lightly highlighted. One pass knows enough of most languages to colour a line by itself.

import { el } from "./dom.js";

const KEYWORDS =
  "as async await begin break case catch class const continue def default defer do elif else end enum except export " +
  "extends false False finally fn for from func function go if impl import in interface is lambda let module new nil " +
  "None not null of package private pub public raise rescue return static struct switch throw true True try type " +
  "undefined unless var void while with yield";
const TOKEN = new RegExp(
  [
    String.raw`(?<comment>(?<!\S)(?:\/\/|\/\*|# |-- ).*|^\s*\*(?: .*|\/|$))`,
    String.raw`(?<string>(?<quote>["'\x60])(?:\\.|(?!\k<quote>)[^\\])*\k<quote>)`,
    String.raw`(?<number>\b\d[\w.]*)`,
    String.raw`(?<keyword>(?<!\.)\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
  ].join("|"),
  "g",
);
const PROSE_FILE = /\.(md|markdown|rst|txt|adoc)$/i;
const LONGEST_HIGHLIGHTED = 500;
const SIGNS = { added: "+", removed: "−" };

function highlighted(text) {
  const pieces = [];
  let position = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    pieces.push(text.slice(position, match.index), el(`span.${kind}`, match[0]));
    position = match.index + match[0].length;
  }
  return [...pieces, text.slice(position)];
}

/** A passage as lines. A removed line has the number of the line that now stands in its place. */
export function linesOf({ kind, first_line, text }) {
  return text.split("\n").map((line, index) => ({ kind, text: line, number: first_line + (kind === "removed" ? 0 : index) }));
}

export function row({ kind, number, text }, path, struck) {
  const code = text.length > LONGEST_HIGHLIGHTED || PROSE_FILE.test(path) ? text : highlighted(text);
  const shownNumber = kind !== "removed" && number;
  return el(`div.row.${kind}.${struck ? "struck" : ""}`, el("span", shownNumber), el("span", SIGNS[kind]), el("code", code));
}

/** Draws each line, with a mark where the diff skips some. */
export function block(lines, draw) {
  const skips = (line, index) => index > 0 && line.number > lines[index - 1].number + 1;
  return el("div.code", lines.map((line, index) => [skips(line, index) && el("div.row.gap"), draw(line)]));
}

export function strikes(finding, line) {
  if (finding.quotes_removed_code) return line.kind === "removed" && line.number === finding.line_start;
  return line.kind !== "removed" && line.number >= finding.line_start && line.number <= finding.line_end;
}
