"""A session's calls use the login that pi has for it now."""

import json

import pytest

from pitap.app.backend import Backend
from pitap.backend import errors, profiles
from pitap.features.quota.footer import footer_parts
from pitap.wire.hosts import CODEX_HOST, account_key
from pitap.wire.identity import Identity
from pitap.wire.turn import Exchange, Origin, Turn
from tests.pi.conftest import CODEX_FACTS
from tests.standin import CODEX, SIGNIN, logins
from tests.standin.endpoints.oauth import Refreshes
from tests.support import eventually

pytestmark = pytest.mark.anyio
SECOND = CODEX_FACTS | {"provider": "openai-codex-2"}
ELSEWHERE = {"provider": "anthropic", "model": "other", "baseUrl": "https://other.example.test"}


async def credential(hub, login="codex"):
    return await hub.service(Backend).credentials.of(hub.sessions.get("one").caller(), login)


async def test_a_provider_without_a_login_does_not_borrow_the_usual_one(attach, pi_hub, inside):
    pi = await attach()
    pi.secrets["openai-codex"] = inside.login(CODEX)
    assert (await credential(pi_hub)).account_id == logins.ACCOUNT
    pi.tell("facts", SECOND)
    with pytest.raises(errors.LoginMissing):
        await credential(pi_hub)
    assert await pi_hub.service(Backend).credentials.account_of(pi_hub.sessions.get("one").caller()) is None


async def test_a_session_keeps_its_codex_provider_while_it_uses_another_model(attach, pi_hub, inside):
    pi = await attach(facts=SECOND)
    pi.secrets = {"openai-codex": inside.login(CODEX), "openai-codex-2": logins.invent(CODEX, account="two")}
    pi.tell("facts", ELSEWHERE)
    assert (await credential(pi_hub)).account_id == "two"


async def test_a_key_that_only_pi_knows_is_used_and_kinds_are_not_swapped(attach, pi_hub):
    pi = await attach(facts=ELSEWHERE)
    pi.secrets["openai"] = "sk-given-on-the-command-line"
    assert (await credential(pi_hub, "api_key")).secret == "sk-given-on-the-command-line"
    with pytest.raises(errors.LoginMissing):
        await credential(pi_hub, "chatgpt")
    pi.secrets["openai"] = logins.invent(SIGNIN)
    with pytest.raises(errors.LoginMissing):
        await credential(pi_hub, "api_key")


async def test_an_account_that_an_extension_swaps_in_is_used_until_pi_names_another(attach, pi_hub, inside):
    pi = await attach()
    pi.secrets["openai-codex"] = inside.login(CODEX)
    pi_hub.service(Backend).credentials.note(f"Bearer {logins.invent(CODEX, account='swapped')}", "swapped")
    origin = Origin(CODEX_HOST, "codex", "pi", "sse", account=account_key("swapped"), session="one")
    pi_hub.hooks.turn_started.send(Exchange(Turn(0), origin, ""))
    await eventually(lambda: pi.calls("ctx.modelRegistry.getApiKeyForProvider"))
    assert (await credential(pi_hub)).account_id == "swapped"
    pi.secrets["openai-codex"] = inside.login(CODEX, account="new-login")
    assert (await credential(pi_hub)).account_id == "new-login"


async def test_the_sessions_account_follows_pis_files_without_the_footer_reading_them(
    attach, pi_hub, inside, monkeypatch
):
    inside.login(CODEX, account="two")
    auth = inside.agent_dir / "auth.json"
    auth.write_text(json.dumps({"openai-codex-2": json.loads(auth.read_text())["openai-codex"]}))
    inside.login(CODEX)
    pi = await attach()
    session = pi_hub.sessions.get("one")
    await eventually(lambda: session.account == account_key(logins.ACCOUNT))
    pi.tell("facts", SECOND)
    assert session.account is None
    await eventually(lambda: session.account == account_key("two"))
    auth.unlink()
    pi.tell("facts", SECOND)
    await eventually(lambda: session.account is None)
    assert pi.calls("ctx.modelRegistry.getApiKeyForProvider") == []

    monkeypatch.setattr(profiles, "_read_auth", lambda path: pytest.fail(f"The footer read {path}"))
    assert footer_parts(pi_hub, session) == []


async def test_a_pi_that_does_not_answer_holds_up_no_refresh(attach, pi_hub, inside, standin, monkeypatch):
    pi = await attach()
    monkeypatch.setattr(pi, "_send", lambda **message: None)
    monkeypatch.setattr("pitap.pi.logins._ANSWER_TIMEOUT_SECONDS", 0.01)
    inside.login(CODEX, expires_in=-10)
    found = await pi_hub.service(Backend).credentials.of(Identity.own(), "codex")
    assert pi.calls("ctx.modelRegistry.getApiKeyForProvider") == [["openai-codex"]]
    assert [found.secret] == standin.state(Refreshes).issued
