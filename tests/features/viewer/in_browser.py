"""Looks at `pitap web` in Chromium, and prints what it saw. An argument names a file for a screenshot."""

import json
import sys

from tests.standin import Reply
from tests.support import wait_until
from tests.support.browser import serve, texts, world_with_browser

_EMPTY_TEXT = """
    const box = document.querySelector('.capture-setup');
    return box && box.innerText + getComputedStyle(box, '::before').content;
"""


def look(screenshot=None):
    with world_with_browser() as (world, browser):
        world.pitap("tier", "fast")
        browser.get(serve(world, "web"))
        seen = {"empty": wait_until(lambda: browser.execute_script(_EMPTY_TEXT))}

        world.standin.reply("Done.", Reply("Half", end="failed", final={"error": {"code": "server_error"}}))
        world.client().turn("websocket")
        world.client().sse()
        wait_until(lambda: "turn 2 failed" in "".join(texts(browser, "td.col-comment")))
        seen["rows"] = texts(browser, "td.col-comment")
        badges = browser.find_elements("css selector", ".flow-table .status-badge")
        seen["badge_colors"] = [badge.value_of_css_property("background-color") for badge in badges]

        browser.find_element("css selector", "td.col-comment").click()
        seen["menu"] = wait_until(
            lambda: "Duplicate" in texts(browser, "header")[0] and texts(browser, "header")[0]
        )
        if screenshot:
            browser.save_screenshot(screenshot)
        return seen


if __name__ == "__main__":
    print(json.dumps(look(*sys.argv[1:])))
