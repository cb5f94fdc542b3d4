import asyncio
import json
import os
import subprocess
import sys

import pytest

from pitap.app.session import Session
from pitap.app.tools import paths
from pitap.app.tools.runner import SwitchedOff, UnknownTool
from pitap.util import worker
from pitap.util.errors import PitapError, UsageError
from tests.standin import Gate
from tests.support import eventually

pytestmark = pytest.mark.anyio
OURS = {"openai_image", "openai_websearch", "codex_ask", "openai_decide"}


async def test_image_and_search_are_offered_by_default(kit):
    assert await kit.offered() & OURS == {"openai_image", "openai_websearch"}


async def test_a_tool_that_is_off_refuses_models_and_still_serves_the_user(kit, standin):
    await kit.set(search__enabled=False)
    assert "openai_websearch" not in await kit.offered()
    with pytest.raises(SwitchedOff, match=r"search\.enabled"):
        await kit.call("openai_websearch", {"query": "otters"})
    assert not standin.requests
    assert "Otter facts" in (await kit.call("openai_websearch", {"query": "otters"}, is_user=True)).text


@pytest.mark.parametrize(
    ("login", "offered"), [("codex", True), ("chatgpt", True), ("api_key", False), (None, False)]
)
async def test_other_providers_need_the_users_leave(kit, login, offered):
    await kit.set(ask__enabled=True, decide__enabled=True, decide__model="typesafe/jev-latest")
    session = Session("s", login=login, model="some-model")
    assert await kit.offered(session=session) & OURS == (OURS if offered else {"openai_decide"})
    await kit.set(tools__other_providers=True)
    assert await kit.offered(session=session) >= OURS


async def test_a_switch_decides_per_model(kit):
    kit.hub.hooks.tool_switch.add(lambda tool, caller: {"a": True, "b": False}.get(caller.session.model))
    offered = {m: await kit.offered(session=Session("s", login="codex", model=m)) & OURS for m in "abc"}
    assert offered == {"a": OURS, "b": set(), "c": {"openai_image", "openai_websearch"}}


async def test_a_project_can_switch_off_but_not_spend_or_redirect(kit):
    (kit.world.project / ".pi").mkdir()
    (kit.world.project / ".pi/pitap.toml").write_text(
        "tools.other_providers = true\nask.enabled = true\nsearch.enabled = false\n"
        'decide = {enabled = true, model = "openrouter/x"}\n'
        'image = {quality = "high", save = "custom", save_dir = "/tmp", format = "webp"}\n'
    )
    layered = kit.hub.settings.layered(kit.world.project)
    assert sorted(layered.from_project) == ["image.format", "search.enabled"]


async def test_wrong_names_are_named(kit):
    with pytest.raises(UnknownTool, match="openai_image"):
        await kit.call("nope", {})
    with pytest.raises(UsageError, match="qurey: there is no such parameter"):
        await kit.call("openai_websearch", {"qurey": "x"})
    assert await kit.ledger() == []


async def test_schemas_stand_alone_and_hide_the_users_parameters(kit):
    definitions = {each["name"]: each for each in await kit.tools.definitions()}
    assert "$ref" not in json.dumps(definitions)
    assert "overwrite" not in definitions["openai_image"]["input_schema"]["properties"]
    assert list(definitions["openai_decide"]["input_schema"]["properties"]) == ["state", "questions"]
    block = definitions["openai_websearch"]["output_schema"]["properties"]["blocks"]["items"]
    assert "title" in block["properties"]


async def test_cancelling_closes_the_upstream_request(kit, standin):
    standin.fail("/alpha/search", gate := Gate())
    call = asyncio.create_task(kit.call("openai_websearch", {"query": "otters"}))
    await eventually(lambda: gate.reached)
    call.cancel()
    await eventually(lambda: not standin.open_connections)
    assert [(turn.kind, turn.outcome) for turn in await kit.ledger()] == [("openai_websearch", "cancelled")]


def test_listing_loads_nothing_heavy():
    script = (
        "import sys, pitap.daemon.routes.tools; from pitap.app.tools.registry import tools\n"
        "assert len([tool.definition for tool in tools().values()]) >= 4\n"
        "print(*{'PIL', 'httpx', 'rich'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_the_worker_returns_values_and_errors_and_notices_its_own_death():
    assert worker.call(os.getpid) != os.getpid()
    with pytest.raises(TypeError):
        worker.call(len)
    with pytest.raises(PitapError, match="ended early"):
        worker.call(sys.exit)


@pytest.mark.parametrize(
    "path",
    [
        "../outside/a",
        "/etc/hosts",
        "~/a",
        "link/a",
        "dangling",
        "sub/../../work-too/a",
        "loop/../link/a",
        "a\0",
    ],
)
def test_paths_cannot_leave_the_workspace(tmp_path, path):
    work = tmp_path / "work"
    (work / "sub").mkdir(parents=True)
    (tmp_path / "outside").mkdir()
    (work / "link").symlink_to(tmp_path / "outside")
    (work / "dangling").symlink_to(tmp_path / "outside/new")
    (work / "loop").symlink_to("loop")
    with pytest.raises(UsageError):
        paths.confine(work, path)


def test_a_workspace_may_itself_be_reached_by_a_link(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    assert paths.confine(tmp_path / "link", "new/a.png") == tmp_path.resolve() / "real/new/a.png"
