// Names come from users' tables, so they enter a page only as text.

export const byId = (id) => document.getElementById(id);

export function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

// As people type it: with a decimal comma, a typographic minus or a unit. NaN if it is no number.
export function parseNumber(text) {
  const found = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*[°\p{L}]*$/iu.exec(
    text.trim().replace(",", ".").replace(/^[−–]/, "-"),
  );
  return found ? Number(found[1]) : NaN;
}

// Lay a box's children out in this many columns, as large as the box allows. `shape` is width over height.
export function tile(box, columns, shape = 1) {
  const rows = Math.ceil(box.children.length / columns);
  for (const [name, value] of Object.entries({ columns, rows, shape })) box.style.setProperty(`--${name}`, value);
}
