"""`pitap inspect`."""

import base64
import io

import httpx
import pytest
from PIL import Image

from tests.standin import API_KEY, Reply
from tests.support import wait_until
from tests.support.browser import serve
from tests.support.isolated import run_module_isolated

pytestmark = pytest.mark.e2e


def test_real_sessions_on_both_transports_in_a_browser():
    assert run_module_isolated("tests.features.inspector.in_browser") is True


def test_the_token_guards_the_page_and_secrets_stay_out_of_it(world, standin):
    picture = io.BytesIO()
    Image.new("RGB", (2, 2)).save(picture, "PNG")
    content = [
        {"type": "input_text", "text": f"My key is {world.tokens[API_KEY]} \ud83d \u202e"},
        {
            "type": "input_image",
            "image_url": f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}",
        },
        {"type": "input_image", "image_url": "https://pictures.invalid/cat.png"},
    ]
    standin.reply(Reply(f"You said {world.tokens[API_KEY]} to me."))
    assert world.client(session="a/b:c").sse(input=[{"role": "user", "content": content}]).completed
    address = serve(world, "inspect")
    session = address.partition("?")[0]

    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        views = ["", "/turns", "/context", "/diff", "/search?q=key", "/turn/1", "/item/0"]
        files = ["/turn/1/request", "/turn/1/response", "/export.html", "/export.har", "/item/0/picture/0"]
        assert {browser.get(session + path).status_code for path in views + files} == {403}
        assert browser.get(f"{session}?token=wröng").status_code == 403
        assert browser.get(address, headers={"Host": "elsewhere.invalid"}).status_code == 403

        page = browser.get(address)
        assert "default-src 'none'" in page.headers["content-security-policy"]
        assert "My key is [redacted]" in page.text and "You said [redacted] to me." in page.text
        assert "\u202e" not in page.text and "pictures.invalid" not in page.text
        for path in views + files:
            answer = browser.get(session + path).raise_for_status()
            assert world.tokens[API_KEY][-20:].encode() not in answer.content
        assert answer.content == picture.getvalue()
        assert browser.get(f"{session}/turn/1/request").json()["input"][0]["role"] == "user"

        wrong = {"/turn/9": 404, "/item/99": 404, "/nowhere": 404, "x": 404, "/context?turn=one": 400}
        assert {path: browser.get(session + path).status_code for path in wrong} == wrong

        def is_unchanged():
            version = browser.get(session).text.split('data-version="&#34;')[1][:16]
            return browser.get(session, headers={"If-None-Match": f'"{version}"'}).status_code == 304

        wait_until(is_unchanged)


def test_the_overview_has_the_quota_and_the_share_that_pitap_sessions_gives(world, standin):
    client = world.client()
    for _ in range(6):
        client.sse()
        standin.limits.primary.used_percent += 2
        standin.limits.secondary.used_percent += 2
    world.turns(6)
    (session,) = world.json("sessions")

    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        overview = str(browser.get(serve(world, "inspect")).url).partition("session/")[0]
        page = browser.get(overview).text
        assert session["quota_percent"] > 0 and f"~{session['quota_percent']:.1f}%" in page
        assert page.count('class="used-line"') == 2
        assert "No session matches" in browser.get(overview, params={"q": "absent"}).text
