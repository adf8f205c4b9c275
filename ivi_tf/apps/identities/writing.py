"""Writing synthetic people to disk: a folder each, and a manifest with a row per picture."""

import time
from pathlib import Path

from tqdm import tqdm

from ivi_tf.apps.identities import arcface
from ivi_tf.apps.identities.pairs import draw_pairs
from ivi_tf.apps.identities.people import LIKE_EARLIER, LIKE_REAL, Person, Sampler
from ivi_tf.apps.identities.progress import STATE, Manifest, Tally, check_same_work, describe_work, record_work
from ivi_tf.apps.identities.request import Request
from ivi_tf.apps.identities.variation import Variation
from ivi_tf.core.errors import UserError
from ivi_tf.core.files import atomic_file, check_space, claim
from ivi_tf.images import png
from ivi_tf.models.gan import Model

# People in a row who could not be given their pictures: once anyone could be, and until then.
MOST_FAILURES, MOST_FIRST_FAILURES = 200, 40
SAVE_SECONDS = 2


def write_identities(model: Model, request: Request, out: Path, shard: int = 1) -> str:
    """Write this shard's people, going on from where an earlier call stopped, and return a report.

    Every shard works through the same list of distinct people, and takes every `shards`-th of them.
    """
    request = request.completed(model)
    request.check(model, shard)
    variation, quota = Variation(model, request.vary), len(range(shard - 1, request.count, request.shards))
    check_same_work(out, describe_work(model, request))
    if not (own := out / STATE / f"shard{shard}").exists():
        resolution = arcface.RESOLUTION if request.arcface else model.resolution
        check_space(out, quota * request.per_identity * max(4096, resolution**2 * model.channels // 2))
    sampler = request.sampler(model, variation)
    own.mkdir(parents=True, exist_ok=True)
    with claim(out / STATE, wait=60, shown=out):
        record_work(out, describe_work(model, request, sampler.screen))
    with claim(own, shown=out):
        name = "manifest.csv" if request.shards == 1 else f"manifest-{shard}-of-{request.shards}.csv"
        manifest = Manifest(out / name, own / "tally.json")
        if not manifest.tally.manifest_bytes:
            columns = [*sampler.origin_columns, *sampler.columns, *arcface.COLUMNS * request.arcface]
            manifest.add([["file", "identity", *columns]])
            manifest.save()
        if manifest.tally.people < quota:
            _write_shard(sampler, request, shard, quota, manifest)
        report = _report(sampler, request, manifest.tally, out)
        if manifest.tally.people < quota and request.copies_of:
            raise UserError(f"No face was found in some people's pictures. {report}\nLeave out --arcface.")
        if manifest.tally.people < quota:
            raise UserError(
                f"The model cannot supply {quota:,} distinct people who keep their looks. {report}\n"
                "Ask for fewer, vary the pictures less, train for longer, or loosen --too_close."
            )
        if request.pairs and shard == 1 and not (out / "pairs.txt").exists():
            _write_pairs(request, out / "pairs.txt")
    return report


def _write_shard(sampler: Sampler, request: Request, shard: int, quota: int, manifest: Manifest) -> None:
    tally, failures, saved = manifest.tally, 0, time.monotonic()
    with tqdm(total=quota, initial=tally.people, unit=" people", disable=None, delay=1) as bar:
        for person in sampler.people(request.first_seed, request.count):
            if person.number < tally.next_number or person.number % request.shards != shard - 1:
                continue
            vacant = tally.vacant.setdefault(sampler.variation.labels(person.values), [])
            if person.number < request.count:
                vacant.insert(0, person.number)
            if vacant:
                if _write_person(sampler, request, person, vacant[0], manifest):
                    vacant.pop(0)
                    failures = 0
                    bar.update()
                else:
                    vacant.append(vacant.pop(0))
                    failures += 1
            tally.next_number = person.number + 1
            if tally.people == quota or failures >= (MOST_FAILURES if tally.people else MOST_FIRST_FAILURES):
                break
            if time.monotonic() - saved > SAVE_SECONDS:
                manifest.save()
                saved = time.monotonic()
    tally.rejected_people = dict(sampler.rejected_people)
    manifest.save()


def _file(number: int, place: int) -> str:
    return f"id{number:07d}/{place:04d}.png"


def _write_person(sampler: Sampler, request: Request, person: Person, number: int, manifest: Manifest) -> bool:
    """As the person of that number, if all of their pictures pass."""
    tally, made = manifest.tally, sampler.pictures(person, request.per_identity, request.first_seed + number)
    tally.rejected_pictures += made.rejected
    if len(made.images) < request.per_identity:
        tally.people_without_enough_pictures += 1
        return False
    for place in range(request.per_identity):
        name = _file(number, place)
        png.save(made.images[place], manifest.path.parent / name, source=sampler.mark)
        manifest.add([[name, name.partition("/")[0], *made.origins[place], *made.rows[place] + 0]])
    for place, image in enumerate(sampler.originals(person)):
        png.save(image, manifest.path.parent / _file(number, place).replace("/", "/real"), source="")
    tally.people += 1
    tally.weakened_pictures += made.weakened
    return True


def _write_pairs(request: Request, path: Path) -> None:
    pairs = draw_pairs(request.pairs, request.count, request.per_identity, request.first_seed)
    with atomic_file(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{_file(*one)} {_file(*other)} {int(one[0] == other[0])}\n" for one, other in pairs)


def _report(sampler: Sampler, request: Request, tally: Tally, out: Path) -> str:
    lines = [f"{out} has {tally.people:,} people x {request.per_identity} pictures."]
    reasons, people = ["no face found"] * request.arcface, tally.rejected_people
    if screen := sampler.screen:
        reasons += ["too close to a real person", f"a cosine below {screen.same_person:.3f} with their own"]
        lines += [
            screen.summary,
            f"Replaced people: {people.get(LIKE_REAL, 0):,} too close to a real one, {people.get(LIKE_EARLIER, 0):,} "
            f"to an earlier one, and {tally.people_without_enough_pictures:,} with too few good pictures.",
        ]
    elif request.copies_of:
        lines.append(f"They are real people of {request.copies_of}, and each folder has their own pictures too.")
    else:
        lines.append("No one was checked against real people, or for being distinct.")
    if not (sampler.scenes or request.copies_of):
        lines.append("Each person keeps one hair style and background, which a recogniser may learn instead.")
    if reasons and tally.rejected_pictures:
        lines.append(
            f"Replaced pictures: {tally.rejected_pictures:,} ({', or '.join(reasons)}). All kept their labels, and "
            f"{tally.weakened_pictures:,} needed other strengths, such as a smaller turn."
        )
    return "\n".join(lines)
