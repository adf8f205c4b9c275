import { add, clamp, parseNumber } from "./dom.js";

const KEYS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 5, PageDown: -5 };
const PRESSES = 40; // At most this many presses of an arrow key cross a track.
let count = 0;

// The least of 1, 2 or 5 times a power of ten that is at least `size`.
function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 5, 10].find((each) => each * power >= size * 0.999);
}

// A track with named ends, and a field to type in. It keeps its own value, which may lie between the track's steps.
export class Slider {
  // `reversed`: the high end is on the left. `limits`: what may be typed, where that is more than the track.
  constructor(parent, options, onMove) {
    const { name, label, low, high, neutral, ends = ["", ""], unit = "", hint = "", reversed = false } = options;
    Object.assign(this, { name, low, high, neutral, unit, onMove, sign: reversed ? -1 : 1 });
    this.limits = options.limits ?? [low, high];
    this.step = roundStep((high - low || 1) / PRESSES);
    this.digits = clamp(1 - Math.floor(Math.log10(this.step)), 0, 20);

    const id = `slider-${count++}`;
    this.box = add(parent, "div", { className: "slider" });
    const head = add(this.box, "div", { className: "head" });
    add(head, "label", { textContent: label, htmlFor: id });
    const again = `Reset ${label}`;
    this.undo = add(head, "button", { className: "undo", textContent: "Reset", ariaLabel: again, tabIndex: -1 });
    this.field = add(head, "input", { ariaLabel: `${label}, as a number`, autocomplete: "off", placeholder: "raw" });
    if (unit) add(head, "span", { className: "unit", textContent: unit });
    const [min, max] = reversed ? [-high, -low] : [low, high];
    this.track = add(this.box, "input", { type: "range", id, name, min, max, step: "any" });
    const words = add(this.box, "div", { className: "ends", id: `${id}-ends` });
    for (const end of reversed ? [1, 0] : [0, 1]) {
      add(words, "span", { textContent: ends[end] || this.rounded([low, high][end]) });
    }
    if (hint) add(this.box, "p", { className: "hint", id: `${id}-hint`, textContent: hint });
    this.note = add(this.box, "p", { className: "note", role: "status" });
    this.track.setAttribute("aria-describedby", `${id}-ends ${id}-hint`);

    this.track.oninput = () => this.move(clamp(this.rounded(this.sign * this.track.valueAsNumber), low, high));
    this.track.onkeydown = (event) => this.press(event, this.sign * KEYS[event.key]);
    this.field.onkeydown = (event) => this.press(event, { ArrowUp: 1, ArrowDown: -1 }[event.key]);
    this.field.onchange = () => this.type(this.field.value);
    this.undo.onclick = () => {
      this.move(neutral);
      this.track.focus();
    };
    this.show(neutral);
  }

  rounded = (value) => Number(value.toFixed(this.digits)) + 0;
  allows = (value) => value >= this.limits[0] && value <= this.limits[1];

  press(event, steps) {
    if (!steps || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const place = steps > 0 ? Math.floor(this.value / this.step + 1e-6) : Math.ceil(this.value / this.step - 1e-6);
    const reach = [Math.min(this.low, this.value), Math.max(this.high, this.value)];
    this.move(clamp(this.rounded((place + steps) * this.step), ...reach));
  }

  type(text) {
    const value = text.trim() ? parseNumber(text) : this.neutral;
    const range = `${this.limits.map((end) => Number(end.toPrecision(6))).join(" to ")} ${this.unit}`.trim();
    if (Number.isNaN(value)) {
      this.show(this.value, this.isExact);
      this.note.textContent = `“${text}” is not a number. Type one from ${range}.`;
      return;
    }
    this.move(clamp(value, ...this.limits));
    if (!this.allows(value)) this.note.textContent = `It runs from ${range}, so it is now ${this.value}.`;
  }

  move(value) {
    this.show(value);
    this.onMove();
  }

  // Not `isExact`: no value of this slider gives the pictures, and `value` only comes nearest.
  show(value, isExact = true) {
    Object.assign(this, { value, isExact });
    this.track.value = this.sign * value;
    this.field.value = isExact ? value : "";
    this.track.ariaValueText = isExact ? `${value} ${this.unit}` : "set by the raw parameters";
    this.box.classList.toggle("inexact", !isExact);
    this.undo.hidden = value === this.neutral;
    this.note.textContent = "";
  }

  // Show what another control has made of it, without disturbing typing if that is no change.
  follow(value, isExact = true) {
    const shown = clamp(this.rounded(value), ...this.limits);
    if (shown !== this.value || isExact !== this.isExact) this.show(shown, isExact);
  }

  // Take the value that an address gives it, or else the neutral one. Returns whether the address's was taken.
  load(pairs, key) {
    const value = Number(pairs.get(key) || NaN); // In an address, a comma separates a factor's raw parameters.
    this.show(this.allows(value) ? value : this.neutral);
    return this.allows(value) && pairs.delete(key);
  }
}
