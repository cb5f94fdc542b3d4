import asyncio
import base64
import io
import os
from pathlib import Path

import pytest
from PIL import Image

import pitap.features.image.tool
from pitap.app.tools import pictures
from pitap.backend.errors import BadAnswer, LimitReached, LoginMissing
from pitap.features.quota.model import IMAGES, MAIN
from pitap.features.quota.service import Quota
from pitap.util.errors import PitapError, UsageError
from tests.standin import CODEX, Gate, Status
from tests.standin.endpoints.images import Images, picture
from tests.support import eventually

pytestmark = pytest.mark.anyio


def draw(kit, caller=(), **arguments):
    return kit.call("openai_image", {"prompt": "An otter"} | arguments, **dict(caller))


def sent(standin):
    return standin.seen("/images/*")


def references(standin):
    return [base64.b64decode(it["image_url"].partition(",")[2]) for it in sent(standin)[-1].body["images"]]


async def test_the_defaults(kit, standin):
    result = await draw(kit, size="1536 X 1024")
    (request,) = sent(standin)
    assert request.path.endswith("/generations")
    assert request.body == {
        "prompt": "An otter",
        "model": "gpt-image-2.6-flare",
        "background": "auto",
        "quality": "auto",
        "size": "1536x1024",
    }
    path = Path(result.data["path"])
    assert path.parent == kit.world.project / ".pi/generated-images"
    assert path.read_bytes() == standin.state(Images).file == base64.b64decode(result.images[0].base64)
    assert "96x64 (requested 1536x1024)" in result.text
    assert "96x64 (requested 1536x1024)" in await kit.card("openai_image", result, expanded=False)
    (turn,) = await kit.ledger()
    assert (turn.kind, turn.outcome, turn.output_tokens) == ("openai_image", "completed", 500)


async def test_an_image_has_its_models_list_price(kit):
    await draw(kit, model="gpt-image-2")
    (turn,) = await kit.ledger()
    assert turn.cost_usd == pytest.approx(12 * 5e-6 + 500 * 30e-6)


async def test_the_image_allowance_stays_apart_from_the_text_allowance(kit):
    quota = kit.hub.service(Quota)
    result = await draw(kit)
    buckets = quota.latest(result.turn.account).buckets
    assert buckets[IMAGES].windows[0].used_percent == 10
    assert MAIN not in buckets


async def test_an_edit_sends_distinct_references_by_content(kit, standin):
    files = {"a.PNG": picture(), "b.png": picture(kind="jpeg"), "c": picture(kind="webp")}
    for name, data in files.items():
        Path(name).write_bytes(data)
    recent = [base64.b64encode(picture((size, 8))).decode() for size in (8, 9)]
    result = await draw(kit, {"recent_images": recent}, images=[*files, "./a.PNG"], recent_images=1)
    assert references(standin) == [*files.values(), picture((9, 8))]
    assert (result.data["action"], result.data["notes"]) == ("edit", [])


async def test_gifs_and_sideways_photos_are_converted(kit, standin):
    exif = Image.Exif()
    exif[0x0112] = 6
    Path("a.gif").write_bytes(picture(kind="gif"))
    Path("b.jpg").write_bytes(picture(kind="jpeg", exif=exif))
    await draw(kit, images=["a.gif", "b.jpg"])
    opened = [Image.open(io.BytesIO(data)) for data in references(standin)]
    assert [(image.format, image.size) for image in opened] == [("PNG", (96, 64)), ("JPEG", (64, 96))]


async def test_dropped_references_and_a_replaced_model_are_reported(kit, standin):
    standin.state(Images).reads_references = False
    Path("a.png").write_bytes(picture())
    result = await draw(kit, images=["a.png"], model="gpt-5.5")
    assert sent(standin)[0].body["model"] == "gpt-image-2.6-flare"
    assert "not an image model" in result.text
    assert "did not read the references" in result.text


@pytest.mark.parametrize(
    ("arguments", "name", "kind"),
    [
        ({"output_path": "art/x.JPG"}, "art/x.JPG", "JPEG"),
        ({"output_path": "x", "output_format": "webp"}, "x.webp", "WEBP"),
        ({"output_path": "art/"}, "art/*-an-otter-*.png", "PNG"),
        ({"save_dir": "art", "output_format": "jpeg"}, "art/*.jpg", "JPEG"),
        ({"save": "custom"}, "../from-variable/*.png", "PNG"),
        ({"save": "global"}, "../home/.pi/agent/generated-images/*.png", "PNG"),
    ],
)
async def test_where_and_how_it_is_saved(kit, standin, arguments, name, kind):
    standin.state(Images).file = picture(mode="RGBA")
    result = await draw(kit, {"environ": {"PI_IMAGE_SAVE_DIR": "../from-variable"}}, **arguments)
    (path,) = kit.world.project.glob(name)
    assert result.data["path"] == str(path.resolve())
    with Image.open(path) as image:
        assert (image.format, image.has_transparency_data) == (kind, kind != "JPEG")


async def test_a_model_sees_a_smaller_copy_unless_nothing_is_saved(kit, standin):
    whole = standin.state(Images).file = picture((3072, 1024))
    saved, unsaved = await draw(kit, output_path="a.png"), await draw(kit, save="none")
    assert (saved.images[0].width, saved.data["returned"]["size"]) == (2048, "3072x1024")
    assert base64.b64decode(unsaved.images[0].base64) == Path("a.png").read_bytes() == whole
    assert os.listdir() == ["a.png"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"prompt": " "}, "empty"),
        ({"prompt": "x" * 32_001}, "32000"),
        ({"size": "1000x1000"}, "multiples of 16"),
        ({"size": "4096x2048"}, "3840"),
        ({"size": "3200x512"}, "ratio"),
        ({"size": "256x256"}, "area"),
        ({"action": "edit"}, "at least one"),
        ({"action": "generate", "images": ["taken.png"]}, "no reference"),
        ({"images": list("abcdef")}, "at most 5"),
        ({"recent_images": 1}, "has 0 from a conversation"),
        ({"images": ["missing.png"]}, "No such file"),
        ({"images": ["text.png"]}, "not a PNG"),
        ({"images": ["cut.png"]}, "damaged"),
        ({"images": ["pipe.png"]}, "not a file"),
        ({"images": ["huge.png"]}, "limit is 20 MiB"),
        ({"images": ["../outside.png"]}, "outside the workspace"),
        ({"images": ["link/outside.png"]}, "outside the workspace"),
        ({"output_path": "link/new.png"}, "outside the workspace"),
        ({"save_dir": ".."}, "outside the workspace"),
        ({"output_path": "taken.png"}, "exists"),
        ({"output_path": "taken.png", "overwrite": True}, "no such parameter"),
        ({"output_path": "taken.png/new.png"}, "Not a directory"),
        ({"output_path": "x" * 300 + ".png"}, "too long"),
        ({"output_path": "run.sh"}, "End the name"),
        ({"output_path": "a.png", "output_format": "jpeg"}, "not a name for a jpeg"),
        ({"output_path": "a.png", "save": "none"}, "not both"),
        ({"output_format": "jpeg", "background": "transparent"}, "no transparency"),
        ({"save": "custom"}, "PI_IMAGE_SAVE_DIR"),
    ],
)
async def test_everything_is_checked_before_the_request(kit, standin, arguments, cause):
    for name in ("taken.png", "../outside.png"):
        Path(name).write_bytes(picture())
    Path("text.png").write_text("words")
    Path("cut.png").write_bytes(picture()[:-60])
    Path("link").symlink_to("..")
    Path("huge.png").touch()
    os.truncate("huge.png", pictures.MAX_FILE + 1)
    os.mkfifo("pipe.png")
    with pytest.raises(UsageError, match=cause):
        await draw(kit, **arguments)
    assert not standin.requests


async def test_references_that_would_pass_the_body_limit_are_refused(kit, standin):
    for name in "abc":
        Path(name).write_bytes(picture().ljust(16_200_000, b"\0"))
    with pytest.raises(UsageError, match=r"total 48\.6 MB"):
        await draw(kit, images=list("abc"))
    assert not standin.requests


async def test_the_user_may_go_anywhere_and_overwrite_on_request(kit, standin):
    Path("../a.png").write_bytes(picture((8, 8)))
    await draw(kit, {"is_user": True}, images=["../a.png"], output_path="../a.png", overwrite=True)
    assert Path("../a.png").read_bytes() == standin.state(Images).file


async def test_a_repository_cannot_redirect_the_project_folder(kit):
    Path(".pi").symlink_to(kit.world.home)
    with pytest.raises(UsageError, match="outside the workspace"):
        await draw(kit, {"is_user": True})


@pytest.mark.parametrize("obstacle", ["file", "link"])
async def test_a_paid_image_is_kept_when_its_place_is_taken_meanwhile(kit, standin, obstacle):
    standin.fail("/generations", gate := Gate())
    call = asyncio.create_task(draw(kit, output_path="art/a.png"))
    await eventually(lambda: gate.reached)
    if obstacle == "file":
        Path("art").mkdir()
        Path("art/a.png").write_text("mine")
    else:
        Path("art").symlink_to(kit.world.home)
    gate.release()
    result = await call
    kept = Path(result.data["path"])
    assert result.is_error
    assert f"kept at {kept}" in result.text
    assert kept.parent == kit.world.pitap_home / "rescued-images"
    assert kept.read_bytes() == standin.state(Images).file
    assert Path("art/a.png").read_text() == "mine" if obstacle == "file" else not Path("art/a.png").exists()


async def test_bytes_that_are_no_picture_are_kept_too(kit, standin):
    standin.state(Images).file = b"a format of the future"
    with pytest.raises(BadAnswer, match="kept at") as failure:
        await draw(kit)
    assert Path(str(failure.value).rpartition("kept at ")[2][:-1]).read_bytes() == b"a format of the future"


async def test_a_picture_that_cannot_be_converted_is_kept_as_it_came(kit, standin):
    too_wide = standin.state(Images).file = picture((16_400, 2))
    with pytest.raises(PitapError, match="cannot be converted to webp"):
        await draw(kit, output_format="webp")
    assert [path.read_bytes() for path in kit.world.pitap_home.glob("rescued-images/*")] == [too_wide]


async def test_refusals_are_explained_and_never_retried(kit, standin):
    standin.fail("/generations", Status(200, {"created": 1, "data": []}))
    with pytest.raises(BadAnswer, match="holds no image"):
        await draw(kit)
    standin.state(Images).used_percent = 100
    with pytest.raises(LimitReached, match="text still works"):
        await draw(kit)
    kit.world.logout(CODEX)
    with pytest.raises(LoginMissing, match="/login openai-codex"):
        await draw(kit)
    assert len(standin.requests) == 2


def test_the_skill_is_named_after_its_folder():
    (skill,) = Path(pitap.features.image.tool.__file__).parent.glob("skills/*/SKILL.md")
    assert skill.read_text().startswith(f"---\nname: {skill.parent.name}\ndescription: ")
