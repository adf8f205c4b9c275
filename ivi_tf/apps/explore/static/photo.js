// Choosing a photograph, and saying where its face is.

import { byId, clamp, parseNumber, tile } from "./dom.js";
import { changed, model } from "./page.js";
import { ask, tell } from "./server.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const rings = [...document.querySelectorAll(".eye")];
const ways = [...document.getElementsByName("framing")];
const way = () => ways.find((each) => each.checked).value;

// The one that was chosen last: its `file`; and once it is open, its `size`, and `marks` for the eyes, each null until
// it is placed. An answer about any other photograph is dropped.
export let photo = null;
let remembered = null; // The marks of an address, until the file that they belong to is chosen again.

export function send(address, { file, setting }) {
  const body = new FormData();
  body.append("photo", file);
  body.append("setting", JSON.stringify(setting));
  return ask(address, body);
}

async function choose(file) {
  if (!file) return;
  if (photo?.size) setWay("found"); // What was said of one photograph does not hold for the next.
  const chosen = (photo = {});
  byId("views").hidden = true;
  byId("prompt").hidden = false;
  changed();
  try {
    // A copy, since a browser refuses to send a file that has changed on disk.
    chosen.file = new File([await file.arrayBuffer()], file.name);
  } catch {
    tell("notice", `${file.name} cannot be read. Choose a single picture.`);
  }
  changed();
}

// The photograph, once it is shown. Null if there is none, or if another was chosen meanwhile.
export async function opened() {
  const chosen = photo;
  if (!chosen?.file) return null;
  if (chosen.size) return chosen;
  const { data, size, eyes } = await send("photo", chosen);
  if (chosen !== photo) return null;
  Object.assign(chosen, { size, marks: eyes.length ? [eyes.slice(0, 2), eyes.slice(2)] : [null, null] });
  if (remembered?.bytes === chosen.file.size) chosen.marks = remembered.marks;
  else if (remembered) setWay("found");
  remembered = null;
  byId("original").src = data;
  byId("views").hidden = false;
  byId("prompt").hidden = true;
  tile(byId("views"), 2, size[0] / size[1]);
  showRings();
  changed();
  return chosen;
}

// As the server takes them. Undefined while a mark is missing.
export function eyes() {
  if (way() !== "marked") return way() === "none" ? "none" : null;
  return photo.marks.every(Boolean) ? photo.marks.flat() : undefined;
}

// A ring that is not placed yet waits where the training pictures have that eye.
const position = (eye) => photo.marks[eye] ?? photo.size.map((extent, axis) => extent * model.eyes[2 * eye + axis]);

function showRings() {
  const isMarking = way() === "marked";
  byId("marking").hidden = !isMarking;
  byId("marked").classList.toggle("marking", isMarking);
  rings.forEach((ring, eye) => {
    ring.hidden = !(isMarking && photo?.size);
    if (ring.hidden) return;
    ring.classList.toggle("waiting", !photo.marks[eye]);
    [ring.style.left, ring.style.top] = position(eye).map((at, axis) => `${(100 * at) / photo.size[axis]}%`);
  });
}

function setWay(value) {
  for (const each of ways) each.checked = each.value === value;
  showRings();
}

function mark(eye, point) {
  photo.marks[eye] = point.map((at, axis) => Math.round(10 * clamp(at, 0, photo.size[axis])) / 10);
  showRings();
  changed();
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = byId("original").getBoundingClientRect();
  return [((clientX - left) / width) * photo.size[0], ((clientY - top) / height) * photo.size[1]];
}

// A click places a ring that is still waiting, or else moves the nearer one.
byId("original").onclick = (event) => {
  if (way() !== "marked" || event.detail > 1) return;
  const point = pointOf(event);
  const distance = (eye) => Math.hypot(...position(eye).map((at, axis) => at - point[axis]));
  const waiting = [0, 1].filter((eye) => !photo.marks[eye]);
  mark(waiting.length === 1 ? waiting[0] : Number(distance(1) < distance(0)), point);
};
rings.forEach((ring, eye) => {
  ring.onpointerdown = (event) => {
    ring.setPointerCapture(event.pointerId);
    if (!photo.marks[eye]) mark(eye, pointOf(event));
  };
  ring.onpointermove = (event) => ring.hasPointerCapture(event.pointerId) && mark(eye, pointOf(event));
  ring.onclick = () => photo.marks[eye] || mark(eye, position(eye));
  ring.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const step = Math.max(...photo.size) / (event.shiftKey ? 20 : 200);
    mark(eye, position(eye).map((at, axis) => at + step * ARROWS[event.key][axis]));
  };
});
byId("framing").hidden = !model.eyes;
byId("framing").onchange = () => {
  showRings();
  changed();
};

// An address cannot hold the photograph. It holds the file's length, by which its framing finds it again.
export function saveFraming() {
  if (!photo?.size) return remembered?.pairs ?? [];
  return eyes() ? [["eyes", String(eyes())], ["bytes", photo.file.size]] : [];
}

export function loadFraming(pairs) {
  const [given, bytes] = [pairs.get("eyes") ?? "", Number(pairs.get("bytes"))];
  const numbers = given.split(",").map(parseNumber);
  const isMarked = numbers.length === 4 && numbers.every((at) => at >= 0);
  remembered = null;
  if (model.eyes && bytes && (isMarked || given === "none")) {
    const marks = isMarked ? [numbers.slice(0, 2), numbers.slice(2)] : [null, null];
    remembered = { bytes, marks, pairs: [["eyes", given], ["bytes", bytes]] };
    pairs.delete("eyes");
    pairs.delete("bytes");
  }
  if (photo) photo = { file: photo.file };
  setWay(remembered ? (isMarked ? "marked" : "none") : "found");
}

for (const button of document.querySelectorAll(".choose")) button.onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  choose(target.files[0]);
  target.value = ""; // So that the same file can be chosen again.
};
document.onpaste = (event) => choose(event.clipboardData.files[0]);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  choose(event.dataTransfer.files[0]);
};
