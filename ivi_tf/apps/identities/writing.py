"""Writing synthetic people to disk: a folder each, and a manifest with a row per picture."""

import csv
import dataclasses
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from tqdm import tqdm

from ivi_tf.apps.identities.people import LIKE_EARLIER, LIKE_REAL, Casting, Person
from ivi_tf.apps.identities.screening import Screen
from ivi_tf.apps.identities.variation import Variation
from ivi_tf.core.errors import UserError
from ivi_tf.core.files import claim, read_description, write_json
from ivi_tf.data.dataset import Dataset
from ivi_tf.images import png
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model
from ivi_tf.training.run import run_of

FORMAT = 1
MOST_PER_PERSON = 10_000
MOST_FAILURES = 200  # People in a row who could not be given their pictures.


@dataclass(frozen=True)
class Request:
    count: int
    per_identity: int
    vary: Mapping[str, str] = field(default_factory=dict)  # As for `Variation`.
    first_seed: int = 0
    truncation: float = 1.0
    shards: int = 1
    keep_all: bool = False  # Reject nothing.
    network: str = ""  # The identity network. Empty: the one that the model was trained with, if any.
    data: str = ""  # The real people to keep away from. Empty: the model's training set.
    too_close: float | None = None  # The cosine above which two faces are one person. None: read off the reals.


@dataclass
class Tally:
    people: int = 0
    next_number: int = 0  # Of the first person not yet dealt with.
    manifest_bytes: int = 0
    rejected_pictures: int = 0
    people_without_enough_pictures: int = 0


def _make_screen(model: Model, request: Request) -> Screen | None:
    run, data = run_of(model.folder), request.data
    network = request.network or (run.identity_network() if run else "none")
    if request.keep_all or network == "none":
        return None
    if not data and run and Path(data := run.settings().data.path).is_dir():
        data = data if Dataset(data).fingerprint == run.fingerprint() else ""
    if not data or not Path(data).is_dir():
        raise UserError(
            f"The real pictures that {model.folder} was trained on are needed, to reject people who look like them. "
            "Give their data set as --data DIR, or reject no one with --keep_all."
        )
    dataset = Dataset(data)
    embedder = Embedder(network, framing=dataset.annotations.framing)
    return Screen(embedder, dataset, min(model.resolution, dataset.resolution), request.too_close)


def write_identities(model: Model, request: Request, out: Path, shard: int = 1) -> str:
    """Write this shard's people, going on from where an earlier call stopped, and return a report.

    Every shard works through the same list of distinct people, and takes every `shards`-th of them.
    """
    if not 1 <= shard <= request.shards or request.per_identity > MOST_PER_PERSON:
        raise UserError(f"Use a shard from 1 to {request.shards}, and at most {MOST_PER_PERSON:,} pictures a person.")
    variation, state = Variation(model, request.vary), out / ".identities"
    model.latents([request.first_seed], request.truncation)  # Refuses a bad truncation.
    what = {"format": FORMAT, "model": model.fingerprint, **dataclasses.asdict(request)}
    if not (state / "request.json").exists():
        if out.is_file() or any(out.glob("[!.]*")):
            raise UserError(f"{out} holds something else. Choose another --out.")
    elif (before := read_description(state / "request.json", FORMAT)) != what:
        changed = ", ".join(f"{name} {before[name]}" for name in what if before[name] != what[name])
        raise UserError(f"{out} was begun with other options: {changed}. Repeat those, or choose another --out.")
    casting = Casting(model, variation, _make_screen(model, request), request.truncation)
    (own := state / f"shard{shard}").mkdir(parents=True, exist_ok=True)
    quota = len(range(shard - 1, request.count, request.shards))
    manifest = out / ("manifest.csv" if request.shards == 1 else f"manifest-{shard}-of-{request.shards}.csv")
    with claim(own):
        write_json(own / "request.json", what)
        (own / "request.json").replace(state / "request.json")  # Shards that start together each bring their own.
        tally = Tally()
        if (own / "tally.json").exists():
            tally = Tally(**read_description(own / "tally.json", FORMAT)["tally"])
        with manifest.open("a", encoding="utf-8", newline="") as file:
            file.truncate(tally.manifest_bytes)
            _write_shard(casting, request, shard, quota, tally, file, out, own / "tally.json")
    report = _report(casting, request, tally, out)
    if tally.people < quota:
        raise UserError(
            f"The model cannot supply {quota:,} distinct people who keep their looks. {report}\n"
            "Ask for fewer, vary the pictures less, train for longer, or loosen --too_close."
        )
    return report


def _write_shard(
    casting: Casting, request: Request, shard: int, quota: int, tally: Tally, file: TextIO, out: Path, tally_path: Path
) -> None:
    def save_tally() -> float:
        file.flush()
        tally.manifest_bytes = os.fstat(file.fileno()).st_size
        write_json(tally_path, {"format": FORMAT, "tally": vars(tally)})
        return time.monotonic()

    manifest, failures = csv.writer(file), 0
    if not tally.manifest_bytes:
        manifest.writerow(["file", "identity", "seed", *casting.variation.columns])
    saved = save_tally()
    with tqdm(total=quota, initial=tally.people, unit=" people", disable=None, delay=1) as bar:
        for person in casting.people(request.first_seed):
            if person.number >= tally.next_number and person.number % request.shards == shard - 1 and quota:
                images, rho, rejected = casting.pictures(person, request.per_identity)
                is_whole = len(images) == request.per_identity
                if is_whole:
                    manifest.writerows(_write_person(person, images, rho, out))
                    bar.update()
                failures = 0 if is_whole else failures + 1
                tally.people += is_whole
                tally.people_without_enough_pictures += not is_whole
                tally.rejected_pictures += rejected
                tally.next_number = person.number + 1
                saved = save_tally() if time.monotonic() - saved > 2 else saved
            if (tally.people == quota and person.number + 1 >= tally.next_number) or failures >= MOST_FAILURES:
                break
    save_tally()


def _write_person(person: Person, images: np.ndarray, rho: np.ndarray, out: Path) -> list[list[Any]]:
    """Returns the manifest's rows."""
    identity, rows = f"id{person.number:07d}", []
    for place, (pixels, parameters) in enumerate(zip(images, rho, strict=True)):
        png.save(pixels, out / identity / f"{place:04d}.png")
        rows.append([f"{identity}/{place:04d}.png", identity, person.seed, *parameters + 0])
    return rows


def _report(casting: Casting, request: Request, tally: Tally, out: Path) -> str:
    report = f"Wrote {tally.people:,} people x {request.per_identity} pictures to {out}."
    if not casting.screen:
        return f"{report} No one was checked for being distinct" + (
            "." if request.keep_all else ": that takes an identity network, such as --network dlib."
        )
    people = casting.rejected_people
    return (
        f"{report}\nReplaced people: {people[LIKE_REAL]:,} too close to a real one, {people[LIKE_EARLIER]:,} to an "
        f"earlier one (a cosine above {casting.screen.too_close:.3f}), and "
        f"{tally.people_without_enough_pictures:,} with too few good pictures.\n"
        f"Replaced pictures: {tally.rejected_pictures:,} (too close to a real person, or a cosine "
        f"below {casting.screen.same_person:.3f} with their own)."
    )
