"""Uses `pitap inspect` in Chromium as a person would, with the real pi. It fails by an assertion."""

import re

from selenium.webdriver import ActionChains, Keys

from tests.features.inspector import story
from tests.standin import Gate, Reply, tool_call
from tests.support import wait_until
from tests.support.browser import resize, texts, world_with_browser
from tests.support.world import PITAP

MARKUP = (
    '<script>document.title = "ran"</script><img src=x onerror="document.title = \'ran\'"> '
    "[link](javascript:alert(1)) ![picture](http://127.0.0.1:9/seen.png)\n\n| a |\n|--:|\n| 1 |"
)


class Visit:
    def __init__(self, world, browser):
        self.world = world
        self.browser = browser
        self.process = None

    def serve(self):
        self.process = self.world.spawn(PITAP, "inspect", "--no-open")
        return re.search(r"http://\S+", self.process.stdout.readline())[0]

    def text(self, selector="main"):
        return "\n".join(texts(self.browser, selector))

    def see(self, words, selector="main"):
        wait_until(lambda: words in self.text(selector), lambda: f"{words!r} in {self.text(selector)!r}")

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def click(self, words):
        self.browser.find_element("partial link text", words).click()

    def is_too_wide(self):
        return self.browser.execute_script("return document.documentElement.scrollWidth > innerWidth")


def read_a_session(visit, pi):
    browser = visit.browser
    visit.see(pi.session_id[:13])
    assert [text.split("\n")[-1] for text in texts(browser, ".said.user")] == [
        "Some checkout totals are wrong. What does the log say?",
        "Go ahead and fix it.",
    ]
    visit.see("for each item", ".prose strong")
    visit.see("cache miss", ".talk")
    assert texts(browser, ".fold:not(.quiet) summary b") == ["bash", "bash", "read", "edit"]
    assert "The server is overloaded." in visit.text(".talk")

    visit.press("/", "ORDER=4599", Keys.ENTER)
    visit.see("is in 2 items")
    visit.press("j", Keys.ENTER)
    visit.see("cat checkout.log", ".fold[open] .facts")
    assert "order=4100" in visit.text(".fold[open] .result")

    visit.press("3")
    visit.see("bash: cat checkout.log is in the context 2 times")
    assert "AGENTS.md" in visit.text("table")
    visit.press("4")
    visit.see(story.RIGHT, ".added")
    visit.press("2")
    visit.see("failed: server_is_overloaded", "table")
    visit.press("j", Keys.ENTER)
    visit.see("What pitap changed")


def watch_an_answer(visit, pi):
    standin = visit.world.standin
    visit.press("1")
    visit.see("Go ahead")
    visit.browser.find_element("css selector", ".fold:not(.quiet) summary").click()
    standin.reply(
        tool_call("bash", {"command": "echo '<b>tool text</b>'"}), Reply("So far so ", gate := Gate(), MARKUP)
    )
    pi.command("prompt", message="<i>And now?</i>")
    visit.see("So far so", ".talk")
    assert "in flight" in visit.text(".talk")
    gate.release()
    visit.see("<script>", ".talk")
    wait_until(lambda: "in flight" not in visit.text(".talk"))

    assert "<i>And now?</i>" in visit.text(".talk")
    assert texts(visit.browser, ".talk :is(script, img, i, a[href^=javascript])") == []
    assert visit.text(".talk").count("So far so") == 1
    # What the reader opened is still open, and the page is what a fresh one would be.
    assert len(texts(visit.browser, ".fold[open]")) == 1
    visit.browser.find_element("css selector", ".fold[open] summary").click()
    updated = visit.text(".talk")
    visit.browser.refresh()
    assert visit.text(".talk") == updated


def change_the_window(visit):
    browser = visit.browser
    backgrounds = set()
    for _ in range(3):
        visit.press("t")
        backgrounds.add(
            browser.find_element("css selector", "body").value_of_css_property("background-color")
        )
    assert len(backgrounds) == 2
    resize(browser, 375, 700)
    session = browser.current_url
    for view in ("/turns", "/context", "/diff", "/search?q=cart", ""):
        browser.get(session + view)
        assert not visit.is_too_wide(), view
    resize(browser, 1300, 900)


def lose_both_ends(visit):
    bookmark = visit.browser.current_url
    visit.world.pitap("stop")
    visit.see("pitap is not running")
    assert "Go ahead" in visit.text()
    visit.process.terminate()
    visit.process.wait()
    visit.see("Disconnected", "#lost:not([hidden])")
    visit.serve()
    wait_until(lambda: not texts(visit.browser, "#lost:not([hidden])"))
    visit.browser.get(bookmark)
    visit.see("These texts are not kept")


def main():
    with world_with_browser() as (world, browser):
        world.settings(native={"websocket": False})
        visit = Visit(world, browser)
        browser.get(visit.serve())
        assert "token" not in browser.current_url
        visit.see("No sessions yet")
        for transport in ("sse", "websocket"):
            pi = story.fix_the_cart(world, transport)
            visit.press("o")
            wait_until(lambda: "idle" in visit.text("#sessions tbody tr:first-child"))
            browser.get(f"{browser.current_url}session/{pi.session_id}")
            read_a_session(visit, pi)
            watch_an_answer(visit, pi)
            pi.close()
        assert {turn.transport for turn in world.standin.turns} == {"sse", "websocket"}
        change_the_window(visit)

        exported = world.root / "session.html"
        world.pitap("export", "-o", exported)
        page = browser.current_url
        browser.get(exported.as_uri())
        assert "<script>" in visit.text(".talk")
        assert browser.find_element("css selector", "h1").value_of_css_property("font-weight") == "650"
        # A script's error and a breach of the content security policy would both be here.
        assert browser.get_log("browser") == []

        browser.get(page)
        lose_both_ends(visit)


if __name__ == "__main__":
    main()
    print("true")
