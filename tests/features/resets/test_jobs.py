"""Auto-redeem, polling and the catalog, one step at a time and with a clock that can jump."""

import asyncio
import time

import pytest

from pitap.app.action import Call
from pitap.app.hub import Hub
from pitap.app.tiers.catalogs import Catalogs
from pitap.app.tiers.tiering import Tiering
from pitap.features.quota.footer import footer_parts
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.model import CAP_SECONDS
from pitap.features.quota.polling import Poller
from pitap.features.quota.service import Quota
from pitap.features.resets import actions
from pitap.features.resets.automatic import AutoRedeemer
from pitap.features.resets.guard import Guard
from pitap.util.errors import NeedsConfirmation, PitapError
from pitap.wire.hosts import account_key
from tests.standin import CODEX, Gate, Reset, Status
from tests.standin.endpoints.wham import Wham
from tests.standin.limits import MonthlyCap, SideAllowance
from tests.support import eventually

ACCOUNT = account_key("acct-invented")
pytestmark = pytest.mark.anyio
LIST = "/rate-limit-reset-credits"


@pytest.fixture
async def hub(inside):
    async with Hub() as hub:
        yield hub


@pytest.fixture
def wham(standin):
    return standin.state(Wham)


@pytest.fixture
def sleep(monkeypatch):
    """Moves the wall clock alone, as a machine's sleep does."""
    real, slept = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(slept))
    return slept.append


@pytest.fixture
def step(hub):
    return AutoRedeemer(hub).step


@pytest.fixture
def notices(hub):
    told = []
    hub.hooks.notice.connect(lambda notice: told.append(notice.text))
    return told


def run(hub, function, confirmed=True, **parameters):
    return function(Call(hub, confirmed=confirmed), **parameters)


def attach(hub, login="codex"):
    session = hub.sessions.touch(login or "other")
    session.attached, session.login = True, login
    session.account = ACCOUNT
    return session


async def test_a_credit_is_redeemed_on_waking_inside_its_last_ten_minutes(
    step, standin, wham, sleep, notices
):
    standin.limits.secondary.used_percent = 90
    credit = wham.grant(3600)
    await step()
    sleep(2990)
    await step()
    assert not standin.seen("/consume")
    sleep(20)
    standin.fail(LIST, Reset())
    await step()
    assert not wham.spent
    sleep(21)
    await step()
    assert wham.spent == [credit]
    assert "The limits were reset" in notices[-1]


async def test_a_credit_that_expired_during_sleep_is_left(step, standin, wham, sleep, world):
    world.settings(resets={"auto_redeem": "always"})
    wham.grant(3600)
    await step()
    sleep(3601)
    await step()
    assert not standin.seen("/consume")


async def test_sleep_after_the_reservation_sends_nothing(hub, step, standin, wham, sleep, world, monkeypatch):
    world.settings(resets={"auto_redeem": "always"})
    wham.grant(500)
    reserve = Guard.reserve
    monkeypatch.setattr(Guard, "reserve", lambda *args, **options: (reserve(*args, **options), sleep(501)))
    await step()
    assert not standin.seen("/consume")
    assert [attempt.outcome for attempt in (await run(hub, actions.history)).data] == ["not_sent"]


async def test_an_orphaned_lock_stops_auto_redeem_and_is_reported(hub, step, standin, wham, world, notices):
    world.settings(resets={"auto_redeem": "always"})
    wham.grant(500)
    lock = Guard("acct-invented", world.pitap_home / "unused", world.agent_dir).lock
    lock.parent.mkdir(parents=True)
    lock.touch()
    await step()
    assert not standin.seen("/consume")
    assert f"delete {lock}" in notices[0]
    assert f"delete {lock}" in hub.faults.by_kind["auto-redeem"].message
    assert [credit.fate for credit in (await run(hub, actions.show)).data.credits] == ["blocked"]


async def test_useful_goes_by_the_endpoint_and_not_by_traffic(hub, step, standin, wham):
    wham.grant(500)
    await hub.service(Quota).refresh(ACCOUNT)
    full = {"x-codex-primary-used-percent": "100", "x-codex-primary-window-minutes": "10080"}
    hub.service(Quota).observe("codex", ACCOUNT, full, {})
    await step()
    assert len(standin.seen("/wham/usage")) == 2
    assert not standin.seen("/consume")


@pytest.mark.parametrize("way", ["redeem", "arm", "expiry"])
async def test_a_credit_that_was_not_spent_stays_usable(hub, step, standin, wham, sleep, way):
    credit = wham.grant(500 if way == "expiry" else 86400)
    standin.fail("/consume", Status(200, {"code": "nothing_to_reset"}))
    await run(hub, actions.redeem, credit=credit)
    assert (await run(hub, actions.show)).data.credits[0].redeemable
    standin.limits.secondary.used_percent = 100
    if way != "expiry":
        await run(hub, getattr(actions, way), credit=credit)
    await step()
    assert wham.spent == [credit]
    assert len({request.body["redeem_request_id"] for request in standin.seen("/consume")}) == 2


@pytest.mark.parametrize("armed", [False, True])
@pytest.mark.parametrize(("arrived", "outcome"), [(False, "reset"), (True, "already_redeemed")])
async def test_an_unknown_outcome_is_retried_with_its_key(hub, standin, wham, sleep, armed, arrived, outcome):
    standin.limits.secondary.used_percent = 100
    credit = wham.grant(86400 if armed else 480)
    wham.grant()
    if armed:
        await run(hub, actions.arm, credit=credit)
    standin.fail("/consume", Status(503), after=arrived)
    for _ in range(3):
        # A new one each time, as after a restart.
        await AutoRedeemer(hub).step()
        sleep(21)
    first, second = standin.seen("/consume")
    assert first.body == second.body
    assert wham.spent == [credit]
    assert [attempt.outcome for attempt in (await run(hub, actions.history)).data] == [outcome]


async def test_useful_skips_then_redeems_once_the_limit_is_hit(step, standin, wham, sleep, notices):
    credit = wham.grant(500)
    for _ in range(2):
        await step()
        sleep(61)
    assert not standin.seen("/consume")
    assert len(notices) == 1
    assert "weekly window is 12% used and 34% elapsed" in notices[0]
    standin.limits.primary.used_percent = 100
    await step()
    assert wham.spent == [credit]


async def test_useful_does_not_guess_when_the_quota_cannot_be_read(hub, step, standin, wham):
    standin.limits.primary.used_percent = 100
    wham.grant(500)
    standin.fail("/usage", Status(500))
    await step()
    assert not standin.seen("/consume")
    assert "500" in hub.faults.by_kind["auto-redeem"].message


async def test_off_makes_no_call_and_a_project_cannot_change_that(step, standin, wham, world, hub):
    world.settings(resets={"auto_redeem": "off"})
    (world.project / ".pi").mkdir()
    (world.project / ".pi/pitap.toml").write_text('[resets]\nauto_redeem = "always"\n')
    wham.grant(500)
    await step()
    assert not standin.connections
    assert hub.settings.get(world.project).resets.auto_redeem == "off"


@pytest.mark.parametrize("fault", [None, Reset(), Status(500), Status(200, {"code": "nothing_to_reset"})])
async def test_one_attempt_whatever_comes_of_it_and_no_move_to_another_credit(
    step, standin, wham, sleep, world, fault
):
    world.settings(resets={"auto_redeem": "always"})
    first = wham.grant(590)
    wham.grant(591)
    wham.grant(86400)
    if fault:
        standin.fail("/consume", fault)
    for _ in range(12):
        await step()
        sleep(60)
    (sent,) = {(each.body["credit_id"], each.body["redeem_request_id"]) for each in standin.seen("/consume")}
    assert sent[0] == first
    assert len(standin.seen("/consume")) <= 2


@pytest.mark.parametrize(
    ("credit", "listing"),
    [
        ({"reset_type": "other"}, {}),
        ({"status": "redeeming"}, {"available_count": 1}),
        ({}, {"available_count": 0}),
        ({}, {"available_count": None}),
        ({}, {"applicable_available_count": 0}),
    ],
)
async def test_only_a_plainly_usable_credit_is_redeemed_automatically(
    step, standin, wham, world, credit, listing
):
    world.settings(resets={"auto_redeem": "always"})
    wham.grant(500, **credit)
    wham.listing = listing
    await step()
    assert standin.seen(LIST)
    assert not standin.seen("/consume")


async def test_the_list_is_fetched_every_five_minutes(step, standin, sleep):
    for _ in range(12):
        await step()
        sleep(55)
    assert len(standin.requests) == 2


async def test_an_armed_credit_ignores_the_image_limit_and_is_spent_once(hub, step, standin, wham, sleep):
    wham.grant(86400)
    armed = wham.grant()
    await run(hub, actions.arm, credit=armed)
    error, quota = {"type": "usage_limit_reached"}, hub.service(Quota)
    quota.observe("codex", ACCOUNT, {"x-codex-active-limit": "imagegen_premium"}, error)
    await step()
    assert not wham.spent
    for _ in range(2):
        standin.limits.primary.used_percent = 100
        quota.observe("codex", ACCOUNT, {}, error)
        await step()
        sleep(700)
    assert wham.spent == [armed]


async def test_disarming_during_the_last_check_stops_the_request(hub, step, standin, wham):
    await run(hub, actions.arm, credit=wham.grant())
    hub.service(Quota).observe("codex", ACCOUNT, {}, {"type": "usage_limit_reached"})
    standin.fail(LIST, gate := Gate())
    stepping = asyncio.create_task(step())
    await eventually(lambda: gate.reached)
    await run(hub, actions.disarm)
    gate.release()
    await stepping
    assert not standin.seen("/consume")


async def test_arming_at_the_limit_asks_first(hub, standin, wham):
    standin.limits.primary.used_percent = 100
    with pytest.raises(NeedsConfirmation, match="spent at once"):
        await run(hub, actions.arm, confirmed=False, credit=wham.grant())


async def test_an_attempt_is_finished_and_stored_when_its_caller_hangs_up(hub, standin, wham):
    standin.fail("/consume", gate := Gate(), after=True)
    call = asyncio.create_task(run(hub, actions.redeem, credit=wham.grant()))
    await eventually(lambda: gate.reached)
    call.cancel()
    gate.release()
    path = hub.paths.state / "resets" / f"{ACCOUNT}.json"
    await eventually(lambda: '"outcome": "reset"' in path.read_text())


async def test_a_late_retry_asks_first(hub, standin, wham, sleep):
    standin.fail("/consume", Reset())
    await run(hub, actions.redeem, credit=wham.grant())
    sleep(601)
    with pytest.raises(NeedsConfirmation, match="spent now"):
        await run(hub, actions.retry, confirmed=False)
    with pytest.raises(NeedsConfirmation, match="may have spent another credit"):
        await run(hub, actions.redeem, confirmed=False, credit=wham.grant())


async def test_nothing_is_sent_when_the_key_cannot_be_stored(hub, standin, wham):
    (hub.paths.state / "resets" / f"{ACCOUNT}.lock").mkdir(parents=True)
    with pytest.raises(PitapError, match="Cannot write"):
        await run(hub, actions.redeem, credit=wham.grant())
    assert not standin.seen("/consume")


async def test_polling_needs_an_active_pi_and_a_stale_reading(hub, standin, sleep):
    poller, account = Poller(hub), ACCOUNT

    def due():
        return poller.due(time.time(), 60)

    attach(hub, "api_key")
    assert not due()
    session = attach(hub)
    assert due() == {account}
    hub.service(Quota).observe("codex", account, standin.limits.codex_headers(), {})
    sleep(59)
    assert not due()
    sleep(2)
    assert due() == {account}
    session.attached = False
    sleep(300)
    assert not due()


async def test_polling_backs_off_after_a_cloudflare_challenge(hub, standin, sleep):
    poller, quota = Poller(hub), hub.service(Quota)
    attach(hub)
    standin.fail("/usage", Status(403, "<html>"))
    await poller.step()
    await eventually(lambda: quota.problems)
    sleep(800)
    assert not poller.due(time.time(), 60)
    sleep(101)
    await poller.step()
    await eventually(lambda: not quota.problems)


async def test_the_footer_labels_ages_and_explains(hub, standin, sleep, world):
    quota, account = hub.service(Quota), ACCOUNT
    world.settings(usage={"reset_times": False})

    def footer(login):
        return " · ".join(part.text for part in footer_parts(hub, attach(hub, login)))

    async def fail(status):
        standin.fail("/usage", Status(status))
        with pytest.raises(PitapError):
            await quota.refresh(account)

    assert footer("codex") == ""
    await fail(500)
    assert footer("codex") == "Codex usage unavailable"
    await quota.refresh(account)
    assert footer("codex") == "5h 65% left · weekly 88% left"
    assert footer("chatgpt") == "Codex 5h 65% left · weekly 88% left"
    assert footer("api_key") == footer(None) == ""
    sleep(3600)
    await fail(500)
    assert footer("codex") == "5h 65% left · weekly 88% left · read 1h 0m ago"
    await fail(401)
    assert footer("codex") == "Codex login expired"
    world.logout(CODEX)
    with pytest.raises(PitapError):
        await quota.refresh(account)
    assert footer("chatgpt") == ""


async def test_the_catalog_is_cached_and_an_empty_one_is_not_trusted(hub, standin, world):
    account = ACCOUNT
    standin.catalog.add("gpt-9", tiers=("ultrafast",), priority=0)
    standin.catalog.add("gpt-hidden", priority=-1, visibility="hide")
    assert (await hub.service(Catalogs).get(account)).default_model == "gpt-9"
    async with Hub() as later:
        assert (await later.service(Catalogs).get(account)).default_model == "gpt-9"
        assert len(standin.requests) == 1
        world.settings(usage={"catalog_version": "0.60.0"})
        await later.settings.refresh()
        later.service(Catalogs).keep_fresh(account)
        await eventually(lambda: "model catalog" in later.faults.by_kind)
        assert later.service(Tiering).catalogs[account]["gpt-9"].tiers == {"ultrafast"}


async def test_the_footer_shows_the_models_allowance_and_forecasts_a_cap(hub, standin, sleep, world):
    world.settings(usage={"reset_times": False})
    limits = standin.limits
    limits.primary = limits.secondary = None
    limits.sides["gpt-9-otter"] = SideAllowance()
    limits.cap = MonthlyCap(used=0)
    session = attach(hub)
    quota = hub.service(Quota)
    for _ in range(3):
        sleep(600)
        limits.cap.used += 2400
        await quota.refresh(session.account)
    await hub.service(Forecasts).of(session.account, "codex", CAP_SECONDS)
    (part,) = footer_parts(hub, session)
    assert part.text.startswith("monthly 40% left (runs out ")
    session.model = "gpt-9-otter"
    quota.observe("codex", session.account, limits.codex_headers(session.model), {}, session.model)
    assert [part.text for part in footer_parts(hub, session)] == ["Side Model 5h 86% left", "weekly 12% left"]
