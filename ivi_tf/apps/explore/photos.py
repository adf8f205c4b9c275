"""The photograph that a page sends with each request, and the face in it. Nothing is written to disk."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import IO, Any

import flask
import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.pictures import read_picture
from ivi_tf.images import png
from ivi_tf.images.alignment import EYES, Frame
from ivi_tf.images.pixels import as_image, as_picture, colour_profile
from ivi_tf.models.framing import Placement, place

SHOWN_SIDE = 1024  # A page shows a copy no larger than this. A download has the photograph's own size.


@dataclass(frozen=True)
class Photo:
    name: str
    content: bytes
    framing: str  # The model's, as is the resolution.
    resolution: int

    def __str__(self) -> str:
        return self.name

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.content)

    @cached_property
    def _read(self) -> tuple[np.ndarray, bytes]:
        picture = read_picture(self)
        return as_image(picture), colour_profile(picture)

    @property
    def pixels(self) -> np.ndarray:
        return self._read[0]

    @property
    def profile(self) -> bytes:
        return self._read[1]

    @cached_property
    def found(self) -> Placement:
        return place(self.pixels, None, self.framing, self.resolution)

    def locate(self, eyes: Sequence[float] | str | None) -> Placement:
        """As `place`, with a problem for marks that cannot be a pair of eyes."""
        if eyes is None:
            return self.found
        placement = place(self.pixels, eyes, self.framing, self.resolution)
        try:
            self._square(placement.eyes)
        except UserError:
            return Placement(problem="These two places cannot be a face's eyes. Put one ring on each eye.")
        return placement

    def _square(self, eyes: Sequence[float] | None) -> int:
        """The length of the square that the model sees."""
        if eyes is None:
            return min(self.pixels.shape[:2])
        return Frame.around(self.pixels, eyes, EYES.get(self.framing, ())).length

    def working_copy(self, eyes: Sequence[float] | None) -> tuple[np.ndarray, list[float] | None]:
        """A copy that is quick to edit, and its eyes. It keeps enough of the face for the model to see the same."""
        wanted = math.ceil(max(self.pixels.shape[:2]) / SHOWN_SIDE)
        factor = max(1, min(wanted, self._square(eyes) // (4 * self.resolution)))
        return as_image(as_picture(self.pixels).reduce(factor)), [each / factor for each in eyes] if eyes else None

    def describe(self) -> dict[str, Any]:
        return {
            "data": png.data_address(shown(self.pixels), source="", profile=self.profile),
            "size": self.pixels.shape[1::-1],
            "eyes": np.round(self.found.eyes or [], 1).tolist(),
        }


def shown(pixels: np.ndarray) -> np.ndarray:
    picture = as_picture(pixels)
    picture.thumbnail((SHOWN_SIDE, SHOWN_SIDE))
    return as_image(picture)


_newest = lru_cache(maxsize=1)(Photo)  # So that it is decoded, and searched for a face, only once.


def sent_photo(framing: str, resolution: int) -> Photo:
    if not (file := flask.request.files.get("photo")):
        raise UserError("Choose a photograph first.")
    return _newest(file.filename or "photo", file.read(), framing, resolution)


def eyes_flag(eyes: Sequence[float] | str | None) -> list[str]:
    return [] if eyes is None else ["--eyes", eyes if isinstance(eyes, str) else ",".join(map(str, eyes))]
