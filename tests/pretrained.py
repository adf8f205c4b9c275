"""Pretrained files for tests, which never download them. Run as a script, it fetches them beforehand.

Usage: python tests/pretrained.py [FOLDER]      a file that FOLDER holds is not downloaded
"""

import shutil
import sys
from pathlib import Path

import pytest

from ivi_tf.core.downloads import HubFile, cache_folder, fetch
from ivi_tf.core.errors import UserError
from ivi_tf.images.faces import YUNET

_USERS_CACHE = cache_folder()  # Found on import, before the tests get a cache of their own.


def supply(source: HubFile) -> None:
    """Bring the user's copy into the tests' cache, or skip the test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IVI_CACHE", str(_USERS_CACHE))
        try:
            path = fetch(source)  # `conftest` has put the Hub's client offline.
        except UserError:
            pytest.skip(f"needs {source.name}: run python tests/pretrained.py")
    if not (cache_folder() / source.name).exists():
        shutil.copyfile(path, cache_folder() / source.name)


def main(folder: str = "") -> None:
    from ivi_tf.networks.timm_networks import RESNET18

    for source in (YUNET, RESNET18):
        if folder and (copy := Path(folder, source.name)).exists() and not (cache_folder() / source.name).exists():
            cache_folder().mkdir(parents=True, exist_ok=True)
            shutil.copyfile(copy, cache_folder() / source.name)
        try:
            print(fetch(source))
        except UserError as error:
            print(f"{error} The tests that need it will be skipped.", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
