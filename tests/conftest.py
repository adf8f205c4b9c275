import os

import editors
import pretrained
import pytest
import turning
from tiny import quick_config, tiny_config

from ivi_tf.data.sources.rendered import create_rendered

os.environ["HF_HUB_OFFLINE"] = "1"  # Tests are offline. `huggingface_hub` reads this when it is first imported.
# The order of a sum depends on the threads, and tests compare runs in this process with runs in others.
os.environ["TF_NUM_INTRAOP_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IVI_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def resnet18():
    """Makes the pretrained weights available, or skips the test."""
    from ivi_tf.networks.timm_networks import RESNET18

    pretrained.supply(RESNET18)


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "faces"
    create_rendered(folder, resolution=16, count=200)
    return folder


@pytest.fixture(scope="session")
def run_folder(rendered, tmp_path_factory):
    """A briefly trained model with the six face factors. Tests must not change it."""
    from ivi_tf.training.train import train

    return train(tiny_config(rendered), tmp_path_factory.mktemp("runs") / "run")


@pytest.fixture(scope="session")
def turning_model(tmp_path_factory):
    """A model with an encoder, which has learnt to turn a bar. Tests must not change it."""
    import ivi_tf
    from ivi_tf.training.train import train

    folder, (images, angles) = tmp_path_factory.mktemp("turning"), turning.bars(1000, 0)
    data = ivi_tf.create_dataset(folder / "data", images, {"Tilted": angles != 0})
    return ivi_tf.load(train(quick_config(data.path, turning.BARS), folder / "run"))


@pytest.fixture(scope="session")
def patches(tmp_path_factory):
    return editors.create_patches(tmp_path_factory.mktemp("data") / "patches")


@pytest.fixture(scope="session")
def editor_folder(patches, tmp_path_factory):
    """An editor that has learnt those patches. Tests must not change it."""
    from ivi_tf.training.train import train

    return train(tiny_config(patches, "init_fast", editors.SETTINGS), tmp_path_factory.mktemp("runs") / "editor")
