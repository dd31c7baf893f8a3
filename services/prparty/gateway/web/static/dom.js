// Builds elements. Text only ever enters the page as text nodes, so markup in it stays text.

export const byId = (id) => document.getElementById(id);

// Controls, and marks that reorder or hide text, are spelled out as they are in the other reports.
const ACTIVE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff]/g;
export const inert = (text) => text.replace(ACTIVE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Replaces an element's children. Lists are flattened, and empty values left out. */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) parent.append(child instanceof Node ? child : inert(String(child)));
  }
  return parent;
}

/** `el("p.faint", "Hello")` is a paragraph of the class "faint". */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, children);
}

export const link = (selector, href, ...children) => Object.assign(el(selector, children), { href });

/** Picks out `code`. */
export const prose = (text) => text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? el("code", piece) : piece));

export const listed = (heading, items) => items.length > 0 && [el("h2", heading), el("ul.rows.card.padded", items)];

export function showProblem(message) {
  fill(byId("problem"), message).hidden = !message;
  if (message) byId("problem").scrollIntoView({ block: "nearest" });
}
