// What both pages are built from. Names come from users' tables, so they enter a page only as text.

export const byId = (id) => document.getElementById(id);

export function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

export function panel(title) {
  const box = add(byId("controls"), "fieldset");
  add(box, "legend", { textContent: title });
  return box;
}

// It keeps its own value, which real units can take past the ends of the track or between its steps.
export class Slider {
  constructor(box, name, low, high, start, onMove) {
    this.digits = Math.max(0, 2 - Math.floor(Math.log10(high - low)));
    this.start = start;
    this.label = add(box, "label");
    add(this.label, "span", { textContent: name });
    this.input = add(this.label, "input", { type: "range", name, min: low, max: high, step: 10 ** -this.digits });
    this.output = add(this.label, "output");
    this.input.addEventListener("input", () => {
      this.show(this.input.valueAsNumber);
      onMove();
    });
    this.show(start);
  }

  show(value) {
    this.value = this.input.value = value;
    this.output.textContent = value.toFixed(this.digits);
  }
}

export async function ask(address, options) {
  const response = await fetch(address, { method: "POST", ...options });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export async function reporting(work) {
  try {
    byId("problem").textContent = (await work()) ?? "";
  } catch (error) {
    const lost = error instanceof TypeError;
    byId("problem").textContent = lost ? "No answer. Is `ivi explore` still running?" : error.message;
  }
}

// One request at a time, always for the newest setting, so that a drag builds up no queue.
export function newestOnly(draw) {
  let busy = false;
  let stale = false;
  return async () => {
    stale = true;
    if (busy) return;
    busy = true;
    while (stale) {
      stale = false;
      await reporting(draw);
    }
    busy = false;
  };
}

export const model = await (await fetch("model")).json();
byId("path").textContent = model.path;
byId("copy").onclick = () => navigator.clipboard.writeText(byId("command").textContent);
