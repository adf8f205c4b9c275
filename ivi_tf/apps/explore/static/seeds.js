// Lists of seeds, as --seeds takes them.

export const LAST_SEED = 1e15 - 1; // JavaScript counts exactly up to here.

export const run = (first, length) => Array.from({ length }, (_, place) => first + place);

// "0-2, 9" -> [0, 1, 2, 9]. Null unless the text is 1 to `most` seeds.
export function parseSeeds(text, most) {
  const seeds = new Set();
  for (const part of text.replace(/\s*[-–]\s*/g, "-").split(/[\s,;]+/).filter(Boolean)) {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
    const length = last - first + 1;
    if (!(length >= 1 && length <= most && last <= LAST_SEED)) return null;
    for (const seed of run(Number(first), length)) seeds.add(seed);
  }
  return seeds.size && seeds.size <= most ? [...seeds] : null;
}

export function seedsText(seeds) {
  const isRun = seeds.length > 1 && seeds.every((seed, place) => seed === seeds[0] + place);
  return isRun ? `${seeds[0]}-${seeds.at(-1)}` : seeds.join(",");
}
