import { Slider, add, ask, byId, model, newestOnly, panel, reporting } from "./controls.js";

let photo = null; // The file, its size, and the eyes marked so far as x, y, x, y.
let size = null;
let eyes = [];

const asked = () => Object.fromEntries(choices.filter((each) => each.value).map((each) => [each.name, +each.value]));

function send(address) {
  const body = new FormData();
  body.append("photo", photo);
  const setting = { attributes: asked(), strength: strength.value, eyes: eyes.length === 4 ? eyes : null };
  body.append("setting", JSON.stringify(setting));
  return ask(address, { body });
}

const refresh = newestOnly(async () => {
  if (!photo) return;
  const answer = await send("pictures");
  byId("edited").src = answer.edited;
  byId("heat").src = answer.heat;
  const isAsking = Object.keys(asked()).length > 0;
  byId("command").textContent = isAsking ? answer.command : "";
  byId("note").textContent = isAsking && strength.value && answer.untouched ? "It seems to have that already." : "";
});

function markEyes(marked) {
  eyes = marked;
  document.querySelectorAll(".eye").forEach((mark, eye) => {
    mark.hidden = eyes.length <= 2 * eye;
    if (mark.hidden) return;
    mark.style.left = `${(100 * eyes[2 * eye]) / size[0]}%`;
    mark.style.top = `${(100 * eyes[2 * eye + 1]) / size[1]}%`;
  });
  if (eyes.length !== 2) refresh();
}

const box = panel("attributes");
const choices = model.attributes.map((name) => {
  const label = add(box, "label");
  add(label, "span", { textContent: name });
  const choice = add(label, "select", { name });
  for (const [text, value] of [["leave", ""], ["add", "1"], ["remove", "0"]]) add(choice, "option", { text, value });
  choice.onchange = () => {
    const rivals = model.exclusive.filter((group) => group.includes(name)).flat();
    for (const other of choices) {
      if (other !== choice && rivals.includes(other.name) && choice.value === "1" && other.value === "1") other.value = "";
    }
    refresh();
  };
  return choice;
});
const strength = new Slider(panel("how much"), "strength", 0, 1, 1, refresh);

byId("file").onchange = () =>
  reporting(async () => {
    photo = byId("file").files[0];
    byId("views").hidden = byId("download").disabled = true;
    byId("command").textContent = "";
    if (!photo) return;
    const answer = await send("photo");
    byId("original").src = answer.data;
    size = answer.size;
    byId("views").hidden = byId("download").disabled = byId("find").disabled = false;
    markEyes(answer.eyes);
  });

byId("framing").hidden = !model.aligns;
byId("find").hidden = !model.detects;
byId("find").onclick = () => reporting(async () => markEyes((await send("eyes")).eyes));
byId("forget").onclick = () => markEyes([]);
byId("original").onclick = ({ offsetX, offsetY, target }) => {
  const point = [(offsetX / target.clientWidth) * size[0], (offsetY / target.clientHeight) * size[1]];
  if (model.aligns) markEyes([...(eyes.length === 2 ? eyes : []), ...point.map((x) => Math.round(10 * x) / 10)]);
};
byId("download").onclick = () =>
  reporting(async () => {
    const { data, name } = await send("download");
    Object.assign(document.createElement("a"), { href: data, download: name }).click();
  });
