import base64
import shlex
import shutil
import threading
from contextlib import contextmanager

import pytest
from editors import photograph
from served import calibrated_copy

import ivi_tf
from ivi_tf import UserError
from ivi_tf.cli.main import main

server = pytest.importorskip("ivi_tf.apps.explore.server")

MARKUP = "<b>it's</b>"


@pytest.fixture(scope="module")
def model(run_folder, tmp_path_factory):
    return calibrated_copy(run_folder, tmp_path_factory.mktemp("page") / "my model", {"age": MARKUP})


@pytest.fixture(scope="module")
def client(model):
    return server.make_app(model).test_client()


@contextmanager
def serving(model):
    running = server.listen(model)
    threading.Thread(target=running.serve_forever, daemon=True).start()
    yield running
    running.shutdown()


@pytest.fixture(scope="module")
def listening(model):
    with serving(model) as running:
        yield running


@pytest.fixture
def browser(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,900"):
        options.add_argument(argument)
    # The browser's own background services are to look up no names.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path / "downloads")})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_command_reproduces_the_pictures(client, tmp_path, monkeypatch):
    answer = client.post("/pictures", json={"first": 6, "truncation": 0.7, "values": {"yaw": 20, MARKUP: [0.1]}}).json
    assert answer["parameters"][1] == [1.125, 0]
    monkeypatch.chdir(tmp_path)
    main(shlex.split(answer["command"])[1:])
    shown = {each["name"]: base64.b64decode(each["data"].split(",")[1]) for each in answer["pictures"]}
    assert len(shown) == 6 and shown == {path.name: path.read_bytes() for path in (tmp_path / "pictures").iterdir()}


@pytest.mark.parametrize("change", [{"first": -1}, {"first": 2**70}, {"truncation": "a"}, {"values": {"yaw": 90}}])
def test_bad_requests_get_a_reason(client, change):
    answer = client.post("/pictures", json={"first": 0, "truncation": 1, "values": {}} | change)
    assert answer.status_code == 400 and answer.json["error"]


def test_foreign_hosts_are_refused(client):
    assert client.get("/model", headers={"Host": "localhost:8000"}).status_code == 200
    for path in ("/", "/model", "/static/sliders.js"):
        assert client.get(path, headers={"Host": "localhost.invalid"}).status_code == 400


def test_it_listens_on_loopback_and_reports_a_taken_port(model, listening):
    assert listening.socket.getsockname()[0] == "127.0.0.1"
    with pytest.raises(UserError, match="Choose another"):
        server.listen(model, listening.port)


def test_in_a_browser(listening, browser, tmp_path, monkeypatch):
    from selenium.webdriver import Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return browser.find_element("css selector", selector)

    def wait_for(text):
        wait.until(lambda _: text in find("#command").text)

    address, wait = f"http://127.0.0.1:{listening.port}/", WebDriverWait(browser, 20, 0.05)
    browser.get(address)
    wait_for("--seeds 0-5 --out")
    assert MARKUP in find("#controls").text and not browser.find_elements("tag name", "b")
    find("[name=yaw]").send_keys(Keys.END)
    wait_for("--set yaw=40 --set pitch=0")
    assert find("[name='pose[0]'] + output").text == "3.00"
    find("#later").click()
    wait_for("--seeds 6-11")

    find("#people a").click()
    downloaded = tmp_path / "downloads" / "seed0006_pitch=0_yaw=40.png"
    wait.until(lambda _: downloaded.exists() and downloaded.stat().st_size)
    monkeypatch.chdir(tmp_path)
    main(shlex.split(find("#command").text)[1:])
    assert downloaded.read_bytes() == (tmp_path / "pictures" / downloaded.name).read_bytes()

    find("[name='pose[1]']").send_keys(Keys.HOME)
    wait_for("--set pose=3,-2")
    find("#reset").click()
    wait_for("--seeds 6-11 --out")
    fetched = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert all(name.startswith(address) for name in fetched) and not browser.get_log("browser")


def test_editing_in_a_browser(editor_folder, browser, tmp_path, monkeypatch):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.select import Select
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return wait.until(lambda _: browser.find_element("css selector", selector))

    def wait_for(selector, text):
        wait.until(lambda _: text in find(selector).text)

    wait = WebDriverWait(browser, 20, 0.05)
    photograph(tmp_path / "it's me.png", size=(900, 700))
    (tmp_path / "notes.png").write_text("not a picture")
    with serving(ivi_tf.load(editor_folder)) as running:
        browser.get(f"http://127.0.0.1:{running.port}/")
        Select(find("[name=Black_Hair]")).select_by_visible_text("add")
        find("#file").send_keys(str(tmp_path / "notes.png"))
        wait_for("#problem", "notes.png cannot be read as a picture")
        find("#file").send_keys(str(tmp_path / "it's me.png"))
        wait_for("#command", "--set Black_Hair=1")
        Select(find("[name=Blond_Hair]")).select_by_visible_text("add")
        for across in (-20, 20):
            ActionChains(browser).move_to_element_with_offset(find("#original"), across, 0).click().perform()
        wait_for("#command", "me.png' --set Blond_Hair=1 --eyes 40")
        find("#download").click()
        downloaded = tmp_path / "downloads" / "it's me.png"
        wait.until(lambda _: downloaded.exists() and downloaded.stat().st_size)
    monkeypatch.chdir(tmp_path)
    main(shlex.split(find("#command").text)[1:])
    assert downloaded.read_bytes() == (tmp_path / "edited" / downloaded.name).read_bytes()
