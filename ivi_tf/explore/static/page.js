// Names come from users' tables, so they enter the page only as text.

const NOTES = { unit: "Trained at zero (off) and at a length of 1 (on).", binary: "Trained at 0 and at 1." };
const byId = (id) => document.getElementById(id);

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function panel(title) {
  const box = add(byId("controls"), "fieldset");
  add(box, "legend", { textContent: title });
  return box;
}

// It keeps its own value, which real units can take past the ends of the track or between its steps.
class Slider {
  constructor(box, name, low, high, start, onMove) {
    this.digits = Math.max(0, 2 - Math.floor(Math.log10(high - low)));
    this.start = start;
    this.label = add(box, "label");
    add(this.label, "span", { textContent: name });
    this.input = add(this.label, "input", { type: "range", name, min: low, max: high, step: 10 ** -this.digits });
    this.output = add(this.label, "output");
    this.input.addEventListener("input", () => {
      this.show(this.input.valueAsNumber);
      onMove?.();
      refresh();
    });
    this.show(start);
  }

  show(value) {
    this.value = this.input.value = value;
    this.output.textContent = value.toFixed(this.digits);
  }
}

// A calibrated factor follows whichever was moved last: its real units or its parameters.
class Factor {
  constructor({ name, kind, size, span, quantities }) {
    const box = panel(name);
    this.name = name;
    this.quantities = quantities.map(
      (each) => new Slider(box, each.name, each.low, each.high, each.neutral, () => this.useUnits(true)),
    );
    this.parameters = Array.from(
      { length: size },
      (_, axis) => new Slider(box, size > 1 ? `${name}[${axis}]` : name, ...span, 0, () => this.useUnits(false)),
    );
    if (NOTES[kind]) add(box, "small", { textContent: NOTES[kind] });
    this.inUnits = false;
  }

  useUnits(inUnits) {
    this.inUnits = inUnits;
    for (const slider of this.quantities) slider.label.classList.toggle("idle", !inUnits);
    for (const slider of this.parameters) slider.label.classList.toggle("idle", inUnits);
  }

  reset() {
    this.inUnits = false;
    for (const slider of [...this.quantities, ...this.parameters]) {
      slider.show(slider.start);
      slider.label.classList.remove("idle");
    }
  }

  settings() {
    if (this.inUnits) return this.quantities.map((slider) => [slider.input.name, slider.value]);
    const values = this.parameters.map((slider) => slider.value);
    return values.some(Boolean) ? [[this.name, values]] : [];
  }

  follow(parameters) {
    if (this.inUnits) this.parameters.forEach((slider, axis) => slider.show(Number(parameters[axis].toFixed(3))));
  }
}

async function draw() {
  const values = Object.fromEntries(factors.flatMap((factor) => factor.settings()));
  const response = await fetch("pictures", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ first, truncation: truncation.value, values }),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  answer.pictures.forEach(({ seed, name, data }, place) => {
    const link = Object.assign(people[place], { href: data, download: name });
    Object.assign(link.firstChild, { src: data, alt: `Seed ${seed}` });
    link.lastChild.textContent = `Download ${seed}`;
  });
  factors.forEach((factor, place) => factor.follow(answer.parameters[place]));
  byId("command").textContent = answer.command;
}

// One request at a time, always for the newest setting, so that a drag builds up no queue.
let busy = false;
let stale = false;
async function refresh() {
  stale = true;
  if (busy) return;
  busy = true;
  while (stale) {
    stale = false;
    try {
      await draw();
      byId("problem").textContent = "";
    } catch (error) {
      const lost = error instanceof TypeError;
      byId("problem").textContent = lost ? "No answer. Is `ivi explore` still running?" : error.message;
    }
  }
  busy = false;
}

function turnPage(by) {
  first += by * model.people;
  byId("earlier").disabled = first === 0;
  refresh();
}

const model = await (await fetch("model")).json();
const factors = model.factors.map((factor) => new Factor(factor));
const truncation = new Slider(panel("variety"), "truncation", 0, 1.5, 1);
const people = Array.from({ length: model.people }, () => {
  const link = add(byId("people"), "a");
  add(link, "img");
  add(link, "span");
  return link;
});
let first = 0;

byId("path").textContent = model.path;
byId("earlier").onclick = () => turnPage(-1);
byId("later").onclick = () => turnPage(1);
byId("copy").onclick = () => navigator.clipboard.writeText(byId("command").textContent);
byId("reset").onclick = () => {
  factors.forEach((factor) => factor.reset());
  truncation.show(truncation.start);
  refresh();
};
refresh();
