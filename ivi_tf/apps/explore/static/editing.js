// The page of photographs, for an editor or for a generator with an encoder.

import { add, byId } from "./dom.js";
import { changed, model, showCommand, start } from "./page.js";
import { eyes, loadFraming, opened, photo, saveFraming, send } from "./photo.js";
import { report } from "./server.js";
import { Slider } from "./slider.js";

const STRENGTH = { name: "strength", label: "strength", low: 0, high: 1, neutral: 1, ends: ["no change", "in full"] };

let shown = null; // The edit on the page: the file and the setting that made it, and the server's answer.
let isDownloading = false;

// One attribute's choice. Its value is "", or the attribute's own "1" or "0": removing a beard is No_Beard=1.
class Choice {
  constructor({ name, label, adds }) {
    this.name = name;
    const row = add(byId("attributes"), "div", { className: "choice", role: "radiogroup", ariaLabel: label });
    add(row, "span", { textContent: label });
    const group = add(row, "div");
    this.buttons = Object.entries({ Keep: "", Add: adds, Remove: 1 - adds }).map(([text, value]) => {
      const option = add(group, "label");
      const button = add(option, "input", { type: "radio", name: `set.${name}`, value });
      add(option, "span", { textContent: text });
      return button;
    });
    row.onchange = () => {
      if (this.value === "1") for (const rival of this.rivals()) rival.value = "";
      changed();
    };
  }

  get value() {
    return this.buttons.find((button) => button.checked)?.value ?? "";
  }

  set value(value) {
    for (const button of this.buttons) button.checked = button.value === value;
  }

  // The others that are being added, and that exclude this one.
  rivals() {
    const names = model.exclusive.filter((group) => group.includes(this.name)).flat();
    return choices.filter((other) => other !== this && other.value === "1" && names.includes(other.name));
  }

  allows = (value) => value === "0" || (value === "1" && !this.rivals().length);
}

// A generator's slider. Until it is moved its value is "", and the photograph keeps its own.
class Dial {
  constructor({ name, dial }) {
    this.name = name;
    this.slider = new Slider(byId("attributes"), dial, () => {
      this.value = String(this.slider.value);
      changed();
    });
    const option = add(this.slider.box, "label", { className: "option" });
    this.keep = add(option, "input", { type: "checkbox", name: `keep.${name}` });
    add(option, "span", { textContent: "As in the photograph" });
    this.slider.field.placeholder = "";
    this.keep.onchange = () => {
      this.value = this.keep.checked ? "" : String(this.slider.value);
      changed();
    };
  }

  get value() {
    return this.keep.checked ? "" : String(this.slider.value);
  }

  set value(value) {
    this.keep.checked = value === "";
    this.slider.show(value === "" ? this.slider.neutral : Number(value), value !== "");
    if (value === "") this.slider.track.ariaValueText = "as in the photograph";
  }

  allows = (value) => this.slider.allows(Number(value || NaN));
}

const choices = model.attributes.map((attribute) => new (attribute.dial ? Dial : Choice)(attribute));
const strength = new Slider(byId("strength"), STRENGTH, changed);
const asked = () => choices.filter((choice) => choice.value).map((choice) => [choice.name, Number(choice.value)]);

function loadChanges(pairs) {
  for (const choice of choices) choice.value = "";
  for (const choice of choices) {
    const value = pairs.get(`set.${choice.name}`);
    if (choice.allows(value) && pairs.delete(`set.${choice.name}`)) choice.value = value;
  }
  strength.load(pairs, "strength");
}

function showView() {
  const isHeat = byId("heat").checked;
  if (shown) byId("edited").src = isHeat ? shown.heat : shown.edited;
  byId("shown").textContent = isHeat ? "Brighter is more changed" : "The edit";
  // The button gives the edit that is in sight, or nothing.
  byId("download").disabled = !shown || isHeat;
}

// An edit, or else the words that stand in its place.
function show(edit, words = "", isProblem = false) {
  shown = edit;
  byId("edited").hidden = byId("caption").hidden = !edit;
  Object.assign(byId("instead"), { textContent: words, className: isProblem ? "problem" : "" });
  byId("notes").textContent = edit?.notes.join(" ") ?? "";
  showCommand(edit?.command ?? "");
  showView();
}

async function draw() {
  if (shown && shown.file !== photo.file) show(null, "Working…");
  const chosen = await opened();
  if (!chosen) return;
  const setting = { attributes: Object.fromEntries(asked()), strength: strength.value, eyes: eyes() };
  if (setting.eyes === undefined) return show(null, "Put a ring on each eye.");
  const request = { file: chosen.file, setting };
  const answer = await send("pictures", request).catch((error) => {
    show(null);
    throw error;
  });
  if (chosen !== photo) return;
  const remedy = setting.eyes || answer.remedied ? "" : " Choose another photograph, or mark the eyes yourself.";
  if (answer.problem) show(null, answer.problem + remedy, true);
  else if (!Object.keys(setting.attributes).length) show(null, model.attributes[0]?.dial ? "Move a slider." : "Choose something to add or remove.");
  else show({ ...request, ...answer });
}

byId("back").hidden = !model.attributes[0]?.dial;
byId("heat").onchange = showView;
byId("reset").onclick = () => {
  loadChanges(new Map());
  changed();
};
byId("download").onclick = async ({ target }) => {
  if (isDownloading) return;
  const text = target.textContent;
  [isDownloading, target.textContent] = [true, "Preparing it…"];
  try {
    const { data, name } = await send("download", shown);
    Object.assign(document.createElement("a"), { href: data, download: name }).click();
  } catch (error) {
    report(error);
  }
  [isDownloading, target.textContent] = [false, text];
};

start({
  save: () => [
    ...asked().map(([name, value]) => [`set.${name}`, value]),
    ...(strength.value === 1 ? [] : [["strength", strength.value]]),
    ...saveFraming(),
  ],
  load(pairs) {
    loadChanges(pairs);
    loadFraming(pairs);
  },
  draw,
});
