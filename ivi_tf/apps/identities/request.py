"""What a set of synthetic people is asked to be, and the checks of that before any work."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ivi_tf.apps.identities.copies import Copier, moving_factors, training_people
from ivi_tf.apps.identities.pairs import check_pairs
from ivi_tf.apps.identities.people import Sampler
from ivi_tf.apps.identities.screening import Screen
from ivi_tf.apps.identities.variation import Variation
from ivi_tf.core import limits
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.images.faces import check_finder
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model
from ivi_tf.training.run import run_of

MOST_PEOPLE, MOST_PER_PERSON, MOST_SHARDS = 10_000_000, 10_000, 10_000


@dataclass(frozen=True)
class Request:
    count: int  # With `copies_of`, 0 is everyone.
    per_identity: int
    vary: Mapping[str, str] = field(default_factory=dict)  # As for `Variation`.
    first_seed: int = 0
    truncation: float = 1.0
    shards: int = 1
    keep_all: bool = False  # Screen nothing.
    network: str = ""  # The identity network. Empty: the one that the model was trained with, or else dlib.
    data: str = ""  # The real people to keep away from. Empty: the model's training set.
    too_close: float | None = None  # The cosine above which two faces are one person. None: read off the reals.
    arcface: bool = False  # Write ArcFace's crop.
    pairs: int = 0  # Verification pairs to list.
    same_scene: bool = False  # A person keeps one scene, even where the model could redraw it.
    copies_of: str = ""  # A data set whose own people are turned and relit, in place of synthetic ones.

    def completed(self, model: Model) -> Request:
        """For copies, with the number of people and what is to change filled in."""
        if not self.copies_of:
            if not self.count:
                raise UserError("Say how many people to write, with --count.")
            return self
        people = len(training_people(Dataset(self.copies_of)))
        limits.check("--count", self.count or people, people, f"{self.copies_of} has no more, apart from any held out.")
        asked = [model.factor_of(model.meaning(name, 0).name) for name in self.vary]
        vary = {name: "on" for name in moving_factors(model) if name not in asked} | dict(self.vary)
        return replace(self, count=self.count or people, vary=vary)

    def check(self, model: Model, shard: int) -> None:
        limits.check("--count", self.count, MOST_PEOPLE)
        limits.check("--per_identity", self.per_identity, MOST_PER_PERSON)
        limits.check("The number of shards", self.shards, MOST_SHARDS)
        limits.check("The shard", shard, self.shards)
        limits.check("--too_close", self.too_close or 0, 0.9999, "It is a cosine, and 1 would reject no one.", least=-1)
        needed = 3 * self.per_identity * model.resolution**2 * model.channels
        limits.check_memory("One person", needed, "Use a smaller --per_identity.")
        check_pairs(self.pairs, self.count, self.per_identity)
        model.latents([self.first_seed], self.truncation)  # Refuses a bad truncation.
        if self.keep_all and (self.network or self.data or self.too_close is not None):
            raise UserError("--keep_all turns screening off, and --network, --data and --too_close set it. Choose one.")
        if self.copies_of and (self.network or self.data or self.too_close is not None or self.truncation != 1):
            raise UserError(
                "--copies_of edits real people, so --network, --data, --too_close and --truncation do not apply. "
                "Leave them out."
            )
        if self.arcface:
            check_finder()

    def sampler(self, model: Model, variation: Variation) -> Sampler:
        if self.copies_of:
            return Copier(model, variation, Dataset(self.copies_of), self.arcface)
        scenes = model.has_scenes and not self.same_scene
        return Sampler(model, variation, self.screen(model), self.truncation, self.arcface, scenes)

    def screen(self, model: Model) -> Screen | None:
        """None only if screening was turned off."""
        if self.keep_all:
            return None
        run, data = run_of(model.folder), self.data
        if not data and run and Path(data := run.settings().data.path).is_dir():
            data = data if Dataset(data).fingerprint == run.fingerprint() else ""
        if not data or not Path(data).is_dir():
            raise UserError(
                f"The real pictures that {model.folder} was trained on are needed, to reject people who look like "
                "them. Give their data set as --data DIR, or reject no one with --keep_all."
            )
        dataset, network = Dataset(data), self.network or (run.identity_network() if run else "none")
        network = "dlib" if network == "none" else network
        try:
            embedder = Embedder(network, framing=dataset.annotations.framing)
        except UserError as error:
            raise UserError(
                f"Screening needs an identity network. {error} Give another as --network, or reject no one with "
                "--keep_all."
            ) from error
        return Screen(embedder, dataset, min(model.resolution, dataset.resolution), self.too_close)
