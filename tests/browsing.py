"""A real browser, and the pages' servers, on this machine alone."""

import base64
import os
import shlex
import shutil
import threading
from contextlib import chdir, contextmanager

import pytest

from ivi_tf.cli.main import main

server = pytest.importorskip("ivi_tf.apps.explore.server")

_FLAGS = (
    "--headless --disable-gpu --disable-quic --disable-dev-shm-usage --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@contextmanager
def serving(model, port=0):
    running = server.listen(model, port)
    thread = threading.Thread(target=running.serve_forever, args=[0.02], daemon=True)
    thread.start()
    try:
        yield running
    finally:
        running.shutdown()
        thread.join()


@contextmanager
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    # The browser's own background services are to look up no names.
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for argument in (*_FLAGS.split(), no_names, *["--no-sandbox"] * is_root):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def decoded(address):
    return base64.b64decode(address.split(",")[1])


def run_command(command, folder):
    """Run a page's command in a folder. Returns the files that it wrote."""
    words = shlex.split(command)
    with chdir(folder):
        main(words[1:])
    return {path.name: path.read_bytes() for path in (folder / words[-1]).iterdir()}


class Page:
    """What a user does with a page."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        driver.get("about:blank")
        driver.get_log("browser")
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
        self.resize(1200, 900)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def open(self, running, state=""):
        self.driver.get(f"http://127.0.0.1:{running.port}/{state}")
        self.settle()

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 60, 0.1).until(lambda _: condition())

    def settle(self):
        self.until(lambda: self.script("return document.body.dataset.state") != "busy")

    def script(self, *arguments):
        return self.driver.execute_script(*arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).text

    def wait_for(self, selector, text):
        self.until(lambda: text in self.text(selector))
        self.settle()

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def press(self, selector, *keys):
        self.find(selector).send_keys(*keys)
        self.settle()

    def type(self, selector, text):
        from selenium.webdriver import Keys

        self.press(selector, Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)

    def download(self, selector):
        """Click, and return the name and the content of the file that arrives."""
        self.find(selector).click()
        path = self.until(lambda: next((each for each in self.downloads.glob("*.png") if each.stat().st_size), None))
        content = path.read_bytes()
        path.unlink()
        return path.name, content

    def unusable_controls(self):
        """Those without a name, and those that are covered or out of sight once they have the focus."""
        return self.script("""
            const controls = [...document.querySelectorAll("a, button:enabled, input, summary")];
            return controls.filter((each) => each.checkVisibility()).filter((each) => {
              each.focus();
              const { left, top, right, bottom } = each.getBoundingClientRect();
              const isNamed = (each.ariaLabel || each.labels?.[0]?.textContent || each.textContent).trim();
              const isOnTop = each.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
              return !(isNamed && isOnTop && document.activeElement === each && left >= 0 && right <= innerWidth);
            }).map((each) => each.outerHTML.slice(0, 200));
        """)
