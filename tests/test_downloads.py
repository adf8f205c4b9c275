import bz2
import hashlib
import io
import os
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from ivi_tf.core import downloads
from ivi_tf.core.downloads import Download, HubFile, cache_folder, fetch
from ivi_tf.core.errors import UserError

CONTENT = bytes(range(256)) * 40
SHA256 = hashlib.sha256(CONTENT).hexdigest()
HUB_FILE = HubFile("net.safetensors", "maker/net", "model.safetensors", "ab" * 20, SHA256)
HUB_PATH = f"maker/net/resolve/{HUB_FILE.revision}/model.safetensors"


def tgz(*names):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(CONTENT)
            archive.addfile(member, io.BytesIO(CONTENT))
    return buffer.getvalue()


PACKED = {"model.bin": CONTENT, "net.dat.bz2": bz2.compress(CONTENT), "net.tgz": tgz("../stray", "net.dat")}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IVI_CACHE", str(tmp_path / "cache"))
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache"


@pytest.fixture
def site(monkeypatch):
    site = SimpleNamespace(files=dict(PACKED), requests=[], withheld=0, answering=threading.Event())
    site.answering.set()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.do_GET(with_body=False)

        def do_GET(self, with_body=True):
            site.requests.append(self.path)
            site.answering.wait()
            if (body := site.files.get(self.path[1:])) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", len(body) + site.withheld)
            self.send_header("X-Repo-Commit", HUB_FILE.revision)
            self.send_header("ETag", SHA256)
            self.end_headers()
            self.wfile.write(body if with_body else b"")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield site
        site.answering.set()
        server.shutdown()


def contents(cache):
    return [path.name for path in cache.parent.rglob("*") if path != cache and path.name != ".lock"]


def test_default_cache_is_in_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("IVI_CACHE", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_folder() == tmp_path / ".cache" / "ivi-tf"


@pytest.mark.parametrize("served", PACKED)
def test_downloads_once_and_keeps_only_the_unpacked_file(site, cache, served):
    download = Download("net.dat", f"{site.url}/{served}", SHA256)
    assert fetch(download).read_bytes() == fetch(download).read_bytes() == CONTENT
    assert site.requests == [f"/{served}"]
    assert contents(cache) == ["net.dat"]


@pytest.mark.parametrize("served", PACKED)
def test_following_the_errors_advice_works(site, cache, served):
    site.files.clear()
    download = Download("net.dat", f"{site.url}/{served}", SHA256)
    by_hand = cache / ("net.dat" if served == "model.bin" else served)
    with pytest.raises(UserError, match="404") as error:
        fetch(download)
    assert f"Download {download.url} on any machine and save it as {by_hand}." in str(error.value)
    by_hand.write_bytes(PACKED[served])
    assert fetch(download).read_bytes() == CONTENT
    assert by_hand.exists()
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("served", "body"),
    [
        ("model.bin", b"a sign-in page"),
        ("net.dat.bz2", b"a sign-in page"),
        ("net.dat.bz2", PACKED["net.dat.bz2"][:-20]),
        ("net.tgz", b"a sign-in page"),
        ("net.tgz", PACKED["net.tgz"][:-80]),
        ("net.tgz", tgz("other")),
    ],
    ids=range(6),
)
def test_a_wrong_download_leaves_nothing(site, cache, served, body):
    site.files[served] = body
    with pytest.raises(UserError, match="Could not get"):
        fetch(Download("net.dat", f"{site.url}/{served}", SHA256))
    assert contents(cache) == []


def test_a_cut_connection_is_noticed_without_a_checksum(site, cache):
    site.withheld = 10
    with pytest.raises(UserError, match="IncompleteRead"):
        fetch(Download("net.dat", f"{site.url}/model.bin", None))
    assert contents(cache) == []


def test_a_silent_server_times_out(site, cache, monkeypatch):
    site.answering.clear()
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(UserError, match="timed out"):
        fetch(Download("net.dat", f"{site.url}/model.bin", SHA256))


def test_a_wrong_file_in_the_cache_is_refused_and_kept(site, cache):
    (cache / "net.dat").write_bytes(b"mine")
    with pytest.raises(UserError, match=SHA256):
        fetch(Download("net.dat", f"{site.url}/model.bin", SHA256))
    assert (cache / "net.dat").read_bytes() == b"mine"


def fetch_from_hub(site, home, **variables):
    """In a process of its own, since the Hub's client reads its variables when it is imported."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "XDG_"))}
    ours = {"HOME": str(home), "HF_ENDPOINT": site.url, "HF_HUB_DISABLE_TELEMETRY": "1"}
    code = f"from ivi_tf.core.downloads import *; print(fetch({HUB_FILE!r}))"
    done = subprocess.run(
        [sys.executable, "-c", code], env=inherited | ours | variables, capture_output=True, text=True
    )
    return done.stdout.strip() or done.stderr


def test_a_hub_file_comes_from_the_endpoint_at_its_revision_into_our_cache(site, cache, tmp_path):
    site.files[HUB_PATH] = CONTENT
    path = fetch_from_hub(site, tmp_path)
    assert path.startswith(str(cache))
    site.requests.clear()
    assert fetch_from_hub(site, tmp_path, HF_HUB_OFFLINE="1") == path
    assert site.requests == []


def test_hf_home_takes_the_hub_files_and_they_are_checked(site, cache, tmp_path):
    site.files[HUB_PATH] = b"another upload"
    error = fetch_from_hub(site, tmp_path, HF_HOME=str(tmp_path / "hf"))
    assert f"UserError: {tmp_path / 'hf'}" in error
    assert f"its SHA-256 should be {SHA256}" in error
    assert list(cache.iterdir()) == []


def test_offline_a_hub_file_can_be_saved_by_hand(site, cache, tmp_path):
    advice = f"Download https://huggingface.co/{HUB_PATH} on any machine and save it as {cache / HUB_FILE.name}."
    assert advice in fetch_from_hub(site, tmp_path, HF_HUB_OFFLINE="1")
    (cache / HUB_FILE.name).write_bytes(CONTENT)
    assert fetch(HUB_FILE) == cache / HUB_FILE.name
    assert site.requests == []
