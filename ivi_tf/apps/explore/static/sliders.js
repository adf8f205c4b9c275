import { Slider, add, ask, byId, model, newestOnly, panel } from "./controls.js";

const NOTES = { unit: "Trained at zero (off) and at a length of 1 (on).", binary: "Trained at 0 and at 1." };

// A calibrated factor follows whichever was moved last: its real units or its parameters.
class Factor {
  constructor({ name, kind, size, span, quantities }) {
    const box = panel(name);
    this.name = name;
    this.quantities = quantities.map((each) => {
      const slider = new Slider(box, each.name, each.low, each.high, each.neutral, () => this.useUnits(true));
      add(box, "small", { textContent: each.description });
      return slider;
    });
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
    refresh();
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

const refresh = newestOnly(async () => {
  const values = Object.fromEntries(factors.flatMap((factor) => factor.settings()));
  const answer = await ask("pictures", {
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ first, truncation: truncation.value, values }),
  });
  answer.pictures.forEach(({ seed, name, data }, place) => {
    const link = Object.assign(people[place], { href: data, download: name });
    Object.assign(link.firstChild, { src: data, alt: `Seed ${seed}` });
    link.lastChild.textContent = `Download ${seed}`;
  });
  factors.forEach((factor, place) => factor.follow(answer.parameters[place]));
  byId("command").textContent = answer.command;
});

function turnPage(by) {
  first += by * model.people;
  byId("earlier").disabled = first === 0;
  refresh();
}

const factors = model.factors.map((factor) => new Factor(factor));
const truncation = new Slider(panel("variety"), "truncation", 0, 1.5, 1, refresh);
const people = Array.from({ length: model.people }, () => {
  const link = add(byId("people"), "a");
  add(link, "img");
  add(link, "span");
  return link;
});
let first = 0;

byId("earlier").onclick = () => turnPage(-1);
byId("later").onclick = () => turnPage(1);
byId("reset").onclick = () => {
  factors.forEach((factor) => factor.reset());
  truncation.show(truncation.start);
  refresh();
};
refresh();
