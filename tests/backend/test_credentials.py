import asyncio
import json
import os
import time

import pytest

from pitap.backend import errors
from pitap.backend.credentials import Credentials, available_logins
from pitap.store import caller
from pitap.wire.hosts import account_key
from pitap.wire.identity import Identity
from tests.standin import API_KEY, CODEX, SIGNIN, Status, logins
from tests.standin.endpoints.oauth import Refreshes

pytestmark = pytest.mark.anyio


def me(variables=None):
    return Identity.of(os.environ | (variables or {}))


def write_auth(world, **entries):
    (world.agent_dir / "auth.json").write_text(json.dumps(entries))


async def test_the_three_kinds_are_never_swapped(inside):
    credentials = Credentials()
    assert available_logins() == {"codex", "api_key"}
    assert (await credentials.of(me(), "api_key")).secret == inside.tokens[API_KEY]
    with pytest.raises(errors.LoginMissing, match="`/login openai` in pi and sign in with ChatGPT"):
        await credentials.of(me(), "chatgpt")
    inside.login(SIGNIN)
    inside.logout(CODEX)
    assert (await credentials.of(me(), "chatgpt")).secret == inside.tokens[SIGNIN]
    with pytest.raises(errors.LoginMissing, match="/login openai-codex"):
        await credentials.of(me(), "codex")
    with pytest.raises(errors.LoginMissing, match="API key"):
        await credentials.of(me({"OPENAI_API_KEY": "sk-hidden-by-the-stored-login"}), "api_key")


async def test_a_sign_in_token_stored_as_the_codex_login_is_refused(inside):
    inside.login(CODEX, token=logins.invent(SIGNIN))
    assert await Credentials().account_of(me()) is None
    with pytest.raises(errors.LoginMissing, match="not a Codex login"):
        await Credentials().of(me(), "codex")


async def test_a_key_comes_from_the_environment_or_from_pi(inside):
    inside.logout()
    key = await Credentials().of(me({"OPENAI_API_KEY": " sk-invented\n"}), "api_key")
    assert key.headers().keys() == {"Authorization", "User-Agent"}
    assert key.secret == "sk-invented"
    assert "sk-invented" not in repr(key)
    write_auth(inside, openai={"type": "api_key", "key": "!echo sk-from-a-command"})
    assert (await Credentials().of(me(), "api_key")).secret == "sk-from-a-command"


async def test_a_key_that_cannot_be_a_header_is_refused_without_being_shown(inside):
    write_auth(inside, openai={"type": "api_key", "key": "sk-one\r\nX-Two: 2"})
    with pytest.raises(errors.LoginError) as caught:
        await Credentials().of(me(), "api_key")
    assert "sk-one" not in str(caught.value)


async def test_a_half_written_file_is_read_again(inside):
    path = inside.agent_dir / "auth.json"
    whole = path.read_bytes()
    path.write_bytes(whole[:40])
    asyncio.get_running_loop().call_later(0.005, path.write_bytes, b"\xef\xbb\xbf" + whole)
    assert (await Credentials().of(me(), "codex")).secret == inside.tokens[CODEX]
    path.write_bytes(whole[:40])
    assert available_logins() == set()
    with pytest.raises(errors.LoginError, match="not valid JSON"):
        await Credentials().of(me(), "codex")


async def test_only_pi_refreshes_and_only_once(inside, standin):
    inside.login(CODEX, expires_in=-10)
    credentials = Credentials()
    found = await asyncio.gather(*(credentials.of(me(), "codex") for _ in range(5)))
    assert [credential.secret for credential in found] == standin.state(Refreshes).issued * 5
    (request,) = standin.requests
    assert not request.headers.get("User-Agent", "").startswith("pitap")


async def test_a_failed_refresh_names_the_login_to_run(inside, standin):
    inside.login(CODEX, expires_in=-10)
    standin.fail("/oauth/token", Status(401), times=None)
    with pytest.raises(errors.LoginExpired, match="/login openai-codex"):
        await Credentials().of(me(), "codex")


async def test_a_session_gets_the_account_of_its_traffic_or_none(inside):
    credentials, other = Credentials(), account_key("acct-other")
    with pytest.raises(errors.LoginExpired, match="will not use another account"):
        await credentials.of_account(other)
    token = logins.invent(CODEX, account="acct-other")
    credentials.note(f"Bearer {token}", "acct-other")
    assert (await credentials.of_account(other)).secret == token
    assert (await credentials.of(me(), "codex")).secret == inside.tokens[CODEX]
    assert await credentials.known_accounts() == [account_key(logins.ACCOUNT), other]
    credentials.note(f"Bearer {logins.invent(CODEX, account='acct-other', expires_in=-1)}", "acct-other")
    with pytest.raises(errors.LoginExpired):
        await credentials.of_account(other)


async def test_a_token_seen_in_traffic_is_not_used_after_a_logout(inside):
    credentials, account = Credentials(), account_key(logins.ACCOUNT)
    credentials.note(f"Bearer {inside.tokens[CODEX]}", logins.ACCOUNT)
    assert await credentials.known_accounts() == [account]
    inside.logout(CODEX)
    assert await credentials.known_accounts() == []
    with pytest.raises(errors.LoginMissing):
        await credentials.of_account(account)


def write_models(world, providers):
    """With the comment and the trailing comma that pi allows."""
    text = f'\ufeff{{ // mine\n "providers": {json.dumps(providers)},\n}}'
    (world.agent_dir / "models.json").write_text(text, "utf-8")


def codex_entry(account, expires_in=3600):
    token = logins.invent(CODEX, account=account, expires_in=expires_in)
    return {"type": "oauth", "access": token, "refresh": "rt", "expires": (time.time() + expires_in) * 1000}


async def test_a_shell_uses_the_codex_provider_that_pi_would(inside):
    async def account_id():
        return (await Credentials().of(me(), "codex")).account_id

    further = {"openai-codex-work": codex_entry("work")}
    write_auth(inside, **further)
    assert await account_id() == "work"
    further["openai-codex-2"] = codex_entry("second")
    write_auth(inside, **further)
    with pytest.raises(errors.LoginError, match=r"\(openai-codex-work, openai-codex-2\).*will not guess"):
        await account_id()
    write_auth(inside, **further, **{"openai-codex": codex_entry("usual")})
    assert await account_id() == "usual"
    inside.pi_settings(defaultProvider="openai-codex-2")
    assert await account_id() == "second"


async def test_an_expired_login_of_an_extensions_provider_is_not_swapped_for_another(inside):
    write_auth(inside, **{"openai-codex": codex_entry("usual"), "openai-codex-2": codex_entry("second", -10)})
    inside.pi_settings(defaultProvider="openai-codex-2")
    with pytest.raises(errors.LoginExpired, match="Only a running pi can refresh openai-codex-2"):
        await Credentials().of(me(), "codex")


async def test_a_key_in_models_json_is_found_unless_it_is_a_gateways(inside):
    async def key(**variables):
        return (await Credentials().of(me(variables), "api_key")).secret

    inside.logout()
    write_models(inside, {"openai": {"apiKey": "sk-configured"}})
    assert await key(OPENAI_API_KEY="sk-from-the-shell") == "sk-configured"
    write_models(inside, {"work": {"baseUrl": "https://api.openai.com/v1", "apiKey": "sk-work"}})
    assert await key() == "sk-work"
    write_models(inside, {"openai": {"baseUrl": "https://gateway.example.test/v1", "apiKey": "sk-gateway"}})
    with pytest.raises(errors.LoginMissing):
        await key()


async def test_a_key_that_names_a_variable_gets_the_callers_value(inside, monkeypatch):
    inside.logout()
    write_models(inside, {"openai": {"apiKey": "${WORK_KEY}"}})
    without = Identity.of(caller.variables(keys=True))
    monkeypatch.setenv("WORK_KEY", "sk-callers")
    assert "WORK_KEY" not in caller.variables()
    shell = Identity.of(caller.variables(keys=True))
    monkeypatch.setenv("WORK_KEY", "sk-daemons")
    assert (await Credentials().of(shell, "api_key")).secret == "sk-callers"
    with pytest.raises(errors.LoginError, match="cannot resolve"):
        await Credentials().of(without, "api_key")
