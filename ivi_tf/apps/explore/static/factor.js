import { add, byId, parseNumber } from "./dom.js";
import { changed } from "./page.js";
import { Slider } from "./slider.js";

const KINDS = {
  gaussian: "Off at zero; trained mostly within ±2.",
  positive: "Off at zero; trained mostly up to 2.",
  unit: "Off at zero, and on at a length of 1, where the direction picks a style.",
  binary: "Off at 0, and on at 1.",
  given: "In the units of its labels.",
};
const INEXACT = "The raw parameters are set to something that no position here gives. Moving a slider leaves them.";
const RARE = "Training hardly ever went this far, so the pictures may fall apart.";

// A factor's named sliders and its raw parameters. Whichever was moved last sets it, and the other follows.
export class Factor {
  constructor({ name, kind, size, span: [low, high], dials }) {
    this.name = name;
    const box = add(byId("major"), "div");
    this.required = dials.filter((dial) => dial.required).map((dial) => dial.name);
    this.dials = dials.map((dial) => {
      const hint = dial.accuracy && `${dial.name}: ${dial.accuracy}`;
      if (dial.minor) byId("minor").hidden = false;
      return new Slider(dial.minor ? byId("minor") : box, { ...dial, hint }, () => this.moved(false));
    });
    this.note = add(box, "p", { className: "note", role: "status" });

    byId("raw").hidden = false;
    add(byId("raw"), "h3", { textContent: name });
    add(byId("raw"), "p", { className: "hint", textContent: KINDS[kind] });
    const reach = 10 * Math.max(1, -low, high);
    this.parameters = Array.from({ length: size }, (_, axis) => {
      const label = `${name}[${axis}]`;
      const options = { name: label, label, low, high, neutral: 0, limits: [-reach, reach] };
      return new Slider(byId("raw"), options, () => this.moved(true));
    });
  }

  moved(isRaw) {
    this.isRaw = isRaw;
    if (!isRaw) for (const dial of this.dials) if (!dial.isExact) dial.show(dial.value);
    changed();
  }

  // Pairs of a name and numbers, as --set takes them.
  values() {
    if (this.isRaw) return [[this.name, this.parameters.map((slider) => slider.value)]];
    const needed = this.dials.filter((dial) => dial.value !== dial.neutral || this.required.includes(dial.name));
    return needed.map((dial) => [dial.name, [dial.value]]);
  }

  load(pairs) {
    const used = this.dials.filter((dial) => dial.load(pairs, `set.${dial.name}`));
    const raw = (pairs.get(`set.${this.name}`) ?? "").split(",").map(parseNumber);
    const fits = raw.length === this.parameters.length && raw.every(this.parameters[0].allows);
    this.isRaw = fits && !used.length && pairs.delete(`set.${this.name}`);
    this.parameters.forEach((slider, axis) => slider.show(this.isRaw ? raw[axis] : 0));
    // Nothing that shapes the pictures stays folded away.
    for (const slider of this.isRaw ? this.parameters : used) slider.box.closest("details")?.setAttribute("open", "");
  }

  follow({ parameters, readings, exact, rare }) {
    if (!this.isRaw) this.parameters.forEach((slider, axis) => slider.follow(parameters[axis]));
    else if (readings) this.dials.forEach((dial, place) => dial.follow(readings[place], exact));
    const notes = [this.dials.some((dial) => !dial.isExact) && INEXACT, rare && RARE];
    this.note.textContent = notes.filter(Boolean).join(" ");
  }
}
