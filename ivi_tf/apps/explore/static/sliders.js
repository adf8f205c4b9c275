// A generator's page.

import { add, byId, clamp, tile } from "./dom.js";
import { Factor } from "./factor.js";
import { changed, model, showCommand, start } from "./page.js";
import { LAST_SEED, parseSeeds, run, seedsText } from "./seeds.js";
import { ask } from "./server.js";
import { Slider } from "./slider.js";

const VARIETY = { name: "truncation", label: "variety", low: 0, high: 1.5, neutral: 1, ends: ["all alike", "unusual"] };

const factors = model.factors.map((factor) => new Factor(factor));
const truncation = new Slider(byId("variety"), { ...VARIETY, hint: "truncation: 1 is as in training" }, changed);
const values = () => factors.flatMap((factor) => factor.values());
let seeds;

function showSeeds(chosen) {
  seeds = chosen;
  byId("seeds").value = seedsText(seeds);
  byId("seeds-note").textContent = "";
  byId("earlier").ariaDisabled = Math.min(...seeds) === 0;
}

function showPictures(pictures) {
  const links = byId("people").children;
  while (links.length > pictures.length) links[links.length - 1].remove();
  pictures.forEach(({ seed, name, data }, place) => {
    const link = links[place] ?? add(byId("people"), "a");
    const [image, caption] = link.firstChild ? link.children : [add(link, "img"), add(link, "span")];
    // The link holds the very bytes that are shown.
    Object.assign(link, { href: data, download: name, title: `Download ${name}`, ariaLabel: `Download seed ${seed}` });
    Object.assign(image, { src: data, alt: `A synthetic picture, of seed ${seed}` });
    caption.textContent = `seed ${seed}`;
  });
  tile(byId("people"), pictures.length <= 3 ? pictures.length : Math.ceil(Math.sqrt(pictures.length)));
}

function turnTo(first) {
  showSeeds(run(clamp(first, 0, LAST_SEED + 1 - seeds.length), seeds.length));
  changed();
}

function loadSliders(pairs) {
  for (const factor of factors) factor.load(pairs);
  truncation.load(pairs, "truncation");
}

byId("own").hidden = !model.edits;
byId("none").hidden = factors.length > 0;
for (const [name, reason] of model.refused) {
  add(byId("raw"), "p", { className: "hint", textContent: `There are no units for ${name}: ${reason}.` });
}
byId("earlier").onclick = () => Math.min(...seeds) && turnTo(Math.min(...seeds) - seeds.length);
byId("later").onclick = () => turnTo(Math.max(...seeds) + 1);
byId("seeds").onchange = ({ target: { value } }) => {
  const typed = parseSeeds(value, model.most);
  showSeeds(typed ?? seeds);
  if (typed) changed();
  else byId("seeds-note").textContent = `“${value}” is not 1 to ${model.most} whole numbers of up to 15 digits.`;
};
byId("reset").onclick = () => {
  loadSliders(new Map());
  changed();
};

start({
  save: () => [
    ["seeds", seedsText(seeds)],
    ...values().map(([name, numbers]) => [`set.${name}`, numbers.join(",")]),
    ...(truncation.value === 1 ? [] : [["truncation", truncation.value]]),
  ],
  load(pairs) {
    const given = parseSeeds(pairs.get("seeds") ?? "", model.most);
    if (given) pairs.delete("seeds");
    showSeeds(given ?? run(0, model.people));
    loadSliders(pairs);
  },
  async draw() {
    const answer = await ask("pictures", { seeds, truncation: truncation.value, values: Object.fromEntries(values()) });
    showPictures(answer.pictures);
    factors.forEach((factor, place) => factor.follow(answer.factors[place]));
    showCommand(answer.command);
  },
});
