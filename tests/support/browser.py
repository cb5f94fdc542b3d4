"""Chromium for tests. Start it only in a namespace that has nothing but loopback: see `isolated`."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

from selenium import webdriver

from tests.standin import StandIn

from .isolated import require_own_network
from .world import PITAP, World


@contextlib.contextmanager
def world_with_browser(width=1440, height=900):
    """A world and a Selenium driver."""
    require_own_network()
    with StandIn() as standin, tempfile.TemporaryDirectory() as folder, World(Path(folder), standin) as world:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or shutil.which("google-chrome")
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        # In the namespace this user is root, for whom Chromium has no sandbox.
        for flag in ("headless", "no-sandbox", "disable-gpu", "no-proxy-server", "hide-scrollbars"):
            options.add_argument(f"--{flag}")
        service = webdriver.ChromeService(shutil.which("chromedriver"))
        with webdriver.Chrome(options, service) as browser:
            resize(browser, width, height)
            yield world, browser


def resize(browser, width, height):
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


def serve(world, command):
    """Start `pitap web` or `pitap inspect`, and return the address that it prints."""
    process = world.spawn(PITAP, command, "--no-open")
    found = re.search(r"http://\S+", process.stdout.readline())
    assert found, process.stderr.read()
    return found[0]


def texts(browser, selector):
    """The visible text of each match, all read at one moment."""
    script = "return [...document.querySelectorAll(arguments[0])].map(found => found.innerText)"
    return browser.execute_script(script, selector)
