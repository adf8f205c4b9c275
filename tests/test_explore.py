import dataclasses
import io
import json
import shutil
import socket
import threading

import flask
import numpy as np
import pytest
from browsing import Page, chromium, decoded, run_command, server, serving
from editors import photograph
from PIL import Image
from served import calibrated_copy
from turning import bars

import ivi_tf
from ivi_tf import UserError
from ivi_tf.apps.explore import editing
from ivi_tf.core import storage
from ivi_tf.images import png
from ivi_tf.models.scales import write_scales
from ivi_tf.models.sliders import Slider, write_sliders

selenium = pytest.importorskip("selenium.webdriver")
Keys = selenium.Keys

MARKUP = "<b>it's</b>"
BAR = "_b_Bar_b_"  # The attribute whose column is headed No_<b>Bar</b>.


@pytest.fixture(scope="module")
def model(run_folder, tmp_path_factory):
    """With u = yaw / 40 and v = pitch / 10, pose is (2u + u^3, 2v)."""
    model = calibrated_copy(run_folder, tmp_path_factory.mktemp("page") / "my model", {"age": MARKUP})
    (scale,) = model.scales
    yaw = dataclasses.replace(scale.quantities[0], error=3.0, unit="degrees", ends=("right", "left"))
    write_scales(model.folder, [dataclasses.replace(scale, quantities=(yaw, scale.quantities[1]))])
    sliders = [
        Slider("turn", "pose", (-1, 0), -2, 2, ("left", "right"), "yaw", falling=True),
        Slider("nod", "pose", (0, 1), -2, 2, ("down", "up"), "pitch"),
        Slider("smile", "expression", (-0.6, 0.8), 0, 2, ("none", "<b>broad</b>")),
        Slider("expression_2", "expression", (0.8, 0.6), -2, 2, ("one way", "the other"), minor=True),
        *(slider for slider in model.sliders.values() if slider.factor not in ("pose", "expression")),
    ]
    write_sliders(model.folder, sliders)
    return ivi_tf.load(model.folder)


@pytest.fixture(scope="module")
def editor(editor_folder, tmp_path_factory):
    folder = shutil.copytree(storage.read(editor_folder).folder, tmp_path_factory.mktemp("page") / "editor")
    description = folder / storage.DESCRIPTION
    description.write_text(description.read_text(encoding="utf-8").replace("<b>Bar", "No_<b>Bar"), encoding="utf-8")
    return ivi_tf.load(folder)


@pytest.fixture(scope="module")
def client(model):
    return server.make_app(model).test_client()


@pytest.fixture(scope="module")
def driver():
    with chromium() as driver:
        yield driver


@pytest.fixture
def page(driver, tmp_path):
    return Page(driver, tmp_path / "downloads")


@pytest.fixture
def sliders(page, model):
    with serving(model) as running:
        page.open(running)
        yield page
        assert not page.driver.get_log("browser")


def pictures(client, **setting):
    return client.post("/pictures", json={"seeds": [0], "truncation": 1, "values": {}} | setting)


def field(name):
    """The selector of the number beside a slider."""
    return f".slider:has([name='{name}']) .head input"


def reading(page, name):
    return page.find(field(name)).get_property("value")


def test_commands_write_what_is_shown_and_never_collide(client, tmp_path):
    settings = [{"values": {"yaw": [20], MARKUP: [0.1]}, "truncation": 0.7, "seeds": [6, 7, 3]}, {}, {}]
    answers = [pictures(client, **setting).json for setting in settings]
    for answer in answers:
        shown = {each["name"]: decoded(each["data"]) for each in answer["pictures"]}
        assert run_command(answer["command"], tmp_path) == shown
    assert answers[0]["factors"][1]["parameters"] == [1.125, 0] and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "change",
    [
        *({"seeds": seeds} for seeds in ([-1], [2**70], [], [True], list(range(13)))),
        {"truncation": "a"},
        {"values": {"yaw": 90}},
        {"values": {"pose": {}}},
    ],
)
def test_bad_requests_get_a_reason(client, change):
    answer = pictures(client, **change)
    assert answer.status_code == 400 and answer.json["error"]


@pytest.mark.parametrize(
    ("values", "place", "readings", "exact", "rare"),
    [
        ({"pose": [1.125, -1]}, 1, [20, -5], True, False),
        ({"pose": [4, 0]}, 1, [40, 0], False, True),
        ({"expression": [-0.6, 0.8]}, 3, [1, 0], True, False),
        ({"glasses": [0, -1]}, 5, [1], True, False),
        ({"glasses": [1, 1]}, 5, [1], False, True),
    ],
)
def test_sliders_are_read_from_raw_parameters(client, values, place, readings, exact, rare):
    state = pictures(client, values=values).json["factors"][place]
    assert state["readings"] == pytest.approx(readings, abs=0.02) and (state["exact"], state["rare"]) == (exact, rare)


def test_foreign_hosts_are_refused(client):
    assert client.get("/model", headers={"Host": "localhost:8000"}).status_code == 200
    for path in ("/", "/model", "/static/sliders.js"):
        assert client.get(path, headers={"Host": "localhost.invalid"}).status_code == 400


def test_a_restart_takes_the_same_port_on_loopback(model, monkeypatch):
    with socket.create_server((server.HOST, 0)) as taken:
        with socket.create_server((server.HOST, 0)) as spare:
            ports = [taken.getsockname()[1], spare.getsockname()[1]]
        monkeypatch.setattr(server, "USUAL_PORTS", ports)
        for _ in range(2):
            with serving(model, None) as running:
                assert running.socket.getsockname() == ("127.0.0.1", ports[1])
        with pytest.raises(UserError, match="Choose another"):
            server.listen(model, ports[0])


def test_sliders_are_named_and_agree_with_the_raw_parameters(sliders):
    words = sliders.text(".slider:has([name=yaw])").lower().split()
    assert " ".join(words) == "turn degrees left right yaw: typically off by 3 degrees"
    assert "<b>broad</b>" in sliders.text("#major") and not sliders.driver.find_elements("tag name", "b")
    assert not any(sliders.find(f"[name='{name}']").is_displayed() for name in ("pose[0]", "expression_2"))

    sliders.press("[name=yaw]", Keys.LEFT, Keys.LEFT)  # Towards the end that says "left".
    assert reading(sliders, "yaw") == "4"
    sliders.type(field("yaw"), "20°")
    assert "--set yaw=20 --out" in sliders.text("#command") and reading(sliders, "pose[0]") == "1.13"
    sliders.click("#raw summary")
    sliders.type(field("pose[0]"), "-1,125")
    assert "--set pose=-1.125,0 --out" in sliders.text("#command") and reading(sliders, "yaw") == "-20"
    sliders.press("[name=pitch]", Keys.RIGHT)
    assert "--set yaw=-20 --set pitch=0.5 --out" in sliders.text("#command")

    sliders.press("[name='pose[0]']", Keys.END)
    assert reading(sliders, "yaw") == "" and "no position here" in sliders.text("#major")
    sliders.type(field("smile"), "9")
    assert "It runs from 0 to 2" in sliders.text("#major") and "smile=2" in sliders.text("#command")
    sliders.type(field("smile"), "big")
    assert "not a number" in sliders.text("#major") and reading(sliders, "smile") == "2"
    sliders.click("#reset")
    assert "--set" not in sliders.text("#command") and reading(sliders, "yaw") == "0"


def test_the_address_holds_the_state_and_the_download_is_what_is_shown(sliders, tmp_path):
    sliders.type("#seeds", "7 - 8, 42")
    sliders.type("#seeds", "1-999")
    assert "1 to 12" in sliders.text("#seeds-note") and "--seeds 7,8,42" in sliders.text("#command")
    sliders.click("#later")
    sliders.click("#raw summary")
    for name, value in {"glasses[1]": "1", "truncation": "0.7", "yaw": "-12.345"}.items():
        sliders.type(field(name), value)
    track = sliders.find("[name=smile]")
    selenium.ActionChains(sliders.driver).drag_and_drop_by_offset(track, 80, 0).perform()
    sliders.settle()
    command = sliders.text("#command")
    assert "--seeds 43-45" in command and f"smile={reading(sliders, 'smile')} " in command
    sliders.until(lambda: f"smile={reading(sliders, 'smile')}&" in sliders.driver.current_url)
    sliders.driver.refresh()
    sliders.settle()
    assert sliders.text("#command") == command and reading(sliders, "glasses") == "1" and not sliders.text("#problem")

    name, content = sliders.download("#people a")
    assert content == decoded(sliders.find("#people img").get_property("src")) == run_command(command, tmp_path)[name]
    assert Image.open(io.BytesIO(content)).info["DigitalSourceType"] == png.SYNTHETIC
    assert "Synthetic" in sliders.text("#stage")

    sliders.script("location.hash = 'set.yaw=99&set.<b>=1&set.smile=1&model=other'")
    sliders.wait_for("#problem", "another model, so the pictures differ. This model cannot use")
    assert "yaw=99; <b>=1" in sliders.text("#problem") and "0-5 --set smile=1 --out" in sliders.text("#command")


def test_the_sliders_fit_a_phone(sliders):
    sliders.resize(360, 640)
    sliders.click("#raw summary")
    assert not sliders.unusable_controls()
    assert sliders.script("return document.documentElement.scrollWidth") == 360


def test_typed_numbers_and_seeds_are_read_back(sliders):
    rng = np.random.default_rng(0)
    numbers = (rng.standard_normal(200) * 10.0 ** rng.integers(-9, 9, 200)).tolist()
    lists = [rng.permutation(rng.integers(10**14) + np.arange(rng.integers(1, 13))).tolist() for _ in range(100)]
    lists += list(map(sorted, lists))
    texts = [*map(str, numbers), *(f" {number} ".replace(".", ",") for number in numbers), "1.2.3", "1 2", "", "0x1"]
    read, back = sliders.script(
        """const { parseNumber } = await import("/static/dom.js");
        const { parseSeeds, seedsText } = await import("/static/seeds.js");
        return [arguments[0].map(parseNumber), arguments[1].map((seeds) => parseSeeds(seedsText(seeds), 12))];""",
        texts,
        lists,
    )
    assert read[:-4] == pytest.approx(numbers * 2, rel=1e-12) and read[-4:] == [None] * 4 and back == lists


def test_a_lost_server_is_shown_and_retried_and_another_model_is_noticed(page, model, editor):
    page.resize(360, 640)
    with serving(model) as running:
        page.driver.execute_cdp_cmd("Network.enable", {})
        page.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": ["*/model"]})
        page.driver.get(f"http://127.0.0.1:{running.port}/")
        page.until(lambda: "does not answer" in page.text("#problem"))
        page.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": []})
        page.wait_for("#command", "--seeds 0-5")
    page.type(field("truncation"), "0.5")
    assert "does not answer" in page.text("#problem") and not page.text("#command")
    assert 0 <= page.script("return arguments[0].getBoundingClientRect().top", page.find("#problem")) < 100
    with serving(model, running.port):
        page.wait_for("#command", "--truncation 0.5")
        assert not page.text("#problem")
    with serving(editor, running.port):
        page.wait_for("#problem", "now serves another model")
        page.find("#reload").click()
        page.until(lambda: page.script("return document.querySelector('#prompt')?.checkVisibility()"))


def choose(page, name, word):
    """Click Keep, Add or Remove."""
    page.click(f".choice:has([name='set.{name}']) label:nth-child({1 + ['Keep', 'Add', 'Remove'].index(word)}) input")


def test_editing(page, editor, tmp_path):
    photograph(tmp_path / "it's me.png", size=(150, 96))
    (tmp_path / "notes.png").write_text("not a picture")
    with serving(editor) as running:
        page.resize(360, 640)
        page.open(running)
        assert "Drop a photograph" in page.text("#stage") and "\n<b>Bar</b>\n" in page.text("#attributes")
        choose(page, "Black_Hair", "Add")
        choose(page, "Blond_Hair", "Add")
        page.press("#file", str(tmp_path / "notes.png"))
        page.wait_for("#problem", "notes.png cannot be read as a picture")
        page.press("#file", str(tmp_path / "it's me.png"))
        page.wait_for("#instead", "No face was found")
        assert not (page.find("#edited").is_displayed() or page.find("#download").is_enabled() or page.text("#problem"))

        page.click("[value=marked]")
        actions, original = selenium.ActionChains(page.driver), page.find("#original")
        actions.move_to_element_with_offset(original, -8, -20).double_click().perform()
        page.settle()
        assert "each eye" in page.text("#instead") and not (
            page.find("#download").is_enabled() or page.text("#problem")
        )
        page.press(".eye:last-child", Keys.UP)
        command = page.text("#command")
        assert "me.png' --eyes " in command and "--set Blond_Hair=1 --out" in command and "Black" not in command
        assert not page.unusable_controls()

        page.until(lambda: "eyes=" in page.driver.current_url)
        page.driver.refresh()
        page.settle()
        page.press("#file", str(tmp_path / "it's me.png"))
        page.wait_for("#command", command)
        name, content = page.download("#download")
        assert content == decoded(page.find("#edited").get_property("src")) and name == "it's me_edited.png"
        assert content == run_command(command, tmp_path)["it's me.png"]
        assert Image.open(io.BytesIO(content)).info["DigitalSourceType"] == png.RETOUCHED

        page.click("[value=none]")
        choose(page, "Blond_Hair", "Remove")
        choose(page, BAR, "Add")
        assert f"--set {BAR}=0" in page.text("#command")
        assert page.text("#notes") == "Blond Hair: none was found to remove. <b>Bar</b>: it seems to be there already."
        assert run_command(page.text("#command"), tmp_path)


def test_a_generators_sliders_work_on_a_photograph(page, turning_model, tmp_path):
    Image.fromarray(bars(1, 0, resolution=48)[0][0]).save(tmp_path / "bar.png")
    with serving(turning_model) as running:
        page.resize(360, 640)
        page.open(running)
        page.find("#own a").click()
        page.until(lambda: page.driver.find_elements("css selector", "[name='keep.Tilted']"))
        page.press("#file", str(tmp_path / "bar.png"))
        page.wait_for("#instead", "Move a slider")
        page.type(field("Tilted"), "1.5")
        assert "--set Tilted=1.5" in (command := page.text("#command"))
        content = page.download("#download")[1]
        assert content == decoded(page.find("#edited").get_property("src")) == run_command(command, tmp_path)["bar.png"]
        assert not page.unusable_controls()
        page.click("[name='keep.Tilted']")
        assert "Move a slider" in page.text("#instead") and not page.driver.get_log("browser")


def test_a_second_photograph_replaces_one_that_is_still_loading(page, editor, tmp_path):
    photograph(tmp_path / "first.png", size=(150, 96))
    photograph(tmp_path / "second.png", size=(120, 96))
    arrived, released = threading.Event(), threading.Event()

    def hold():
        if flask.request.path == "/photo":
            arrived.set()
            released.wait(60)

    with serving(editor) as running:
        running.app.before_request(hold)
        page.open(running, "#set.Blond_Hair=1")
        page.click("[value=none]")
        page.find("#file").send_keys(str(tmp_path / "first.png"))
        assert arrived.wait(60)
        page.until(page.find("#busy").is_displayed)
        page.find("#file").send_keys(str(tmp_path / "second.png"))
        released.set()
        page.wait_for("#command", "second.png")
    assert [page.find(each).get_property("naturalWidth") for each in ("#original", "#edited")] == [120, 120]


def test_a_large_photograph_is_shown_as_it_is_downloaded(editor, tmp_path):
    client, small = server.make_app(editor).test_client(), photograph(tmp_path / "small.png", size=(96, 96))
    Image.fromarray(small).resize((1100, 1100)).save(tmp_path / "large.png", compress_level=1)

    def post(address, eyes="none"):
        setting = json.dumps({"attributes": {"Blond_Hair": 1}, "strength": 1, "eyes": eyes})
        return client.post(address, data={"photo": (tmp_path / "large.png").open("rb"), "setting": setting}).json

    shown, saved = (
        Image.open(io.BytesIO(decoded(data))) for data in (post("/pictures")["edited"], post("/download")["data"])
    )
    assert (shown.size, saved.size) == ((550, 550), (1100, 1100))
    assert np.abs(np.subtract(shown, saved.reduce(2), dtype=int)).mean() < 1
    assert np.abs(np.subtract(shown.resize((96, 96)), small, dtype=int)).max() > 50
    assert "cannot be a face's eyes" in post("/pictures", [5, 5, 5, 5])["problem"]
    assert post("/pictures", {})["error"]


def test_attributes_get_plain_words():
    names = {"No_Beard": ("Beard", 0), "Nose_Ring": ("Nose Ring", 1), "not bald": ("bald", 0), "No": ("No", 1)}
    assert {name: editing.plain_words(name) for name in names} == names
