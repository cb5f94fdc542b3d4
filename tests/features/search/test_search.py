import os

import pytest

from pitap.app.session import Session
from pitap.util.errors import UsageError
from tests.standin.endpoints.search import OTTERS, REPORT, Search, cite

pytestmark = pytest.mark.anyio
LOOKUPS = {
    "weather": [{"location": "Oslo", "start": "2027-01-02"}],
    "finance": [{"ticker": "EXMP", "type": "equity"}],
    "sports": [{"fn": "standings", "league": "nba"}],
    "time": [{"utc_offset": "+09:00"}],
}


def search(kit, caller=(), **arguments):
    return kit.call("openai_websearch", arguments, **dict(caller))


async def test_a_plain_query(kit, standin):
    result = await search(kit, query="otters", search_mode=None)
    body = standin.requests[0].body
    assert body["commands"] == {"search_query": [{"q": "otters"}], "response_length": "short"}
    assert body["settings"] == {
        "allowed_callers": ["direct"],
        "external_web_access": "indexed",
        "search_context_size": "medium",
    }
    assert result.text.startswith(
        f"[turn0search0] Otter facts ({OTTERS})\nPublished: 3 days ago; Crawled: today\n"
        "Otters live beside rivers.\n\n[turn0search1] "
    )
    assert result.links["turn0search0"] == f"[example.org]({OTTERS})"


async def test_all_ten_families_in_one_call(kit):
    await search(kit, query="otters")
    await search(kit, open=[{"ref_id": "turn0search0"}, {"ref_id": "turn0search1"}])
    result = await search(
        kit,
        search_query=[{"q": "otters", "recency": 3, "domains": ["example.org"]}],
        image_query=[{"q": "otter"}],
        open=[{"ref_id": "turn0search0", "lineno": 2}],
        click=[{"ref_id": "turn1view0", "id": 0}],
        find=[{"ref_id": "turn1view0", "pattern": "rivers"}],
        screenshot=[{"ref_id": "turn1view1", "pageno": 0}],
        **LOOKUPS,
    )
    kinds = " ".join(block["kind"] for block in result.data["blocks"])
    assert kinds == "source source image page page page page finance weather sports time"
    assert (result.is_error, result.data["missing"]) == (False, [])
    whole = " ".join((await kit.card("openai_websearch", result)).split())
    for shown in (
        "Otter on a rock",
        "2 Diet[0] 3 See the report[1].",
        "102.00 USD +2.00 (+2.00%)",
        "Market cap 5.10B",
        "Sat Jan 02 30°F (-1°C) 21°F (-6°C) Snow showers",
        "! Ice warning in effect.",
        "2 Valley Herons 17-11",
        "Jan 3, 2027, 1:30:00 AM UTC+09:00",
    ):
        assert shown in whole
    assert (await kit.card("openai_websearch", result, expanded=False)).endswith("… 1 more page")


@pytest.mark.parametrize(
    ("setting", "asked", "family", "wire", "note"),
    [
        ("auto", "live", "time", True, None),
        ("auto", "cached", "time", False, None),
        ("auto", "live", "weather", True, None),
        ("auto", "cached", "weather", "indexed", "no weather"),
        ("cached", None, "finance", "indexed", "no finance"),
        ("live", None, "sports", "indexed", "no sports"),
        ("cached", "live", "time", False, "fix the mode"),
    ],
)
async def test_modes(kit, standin, setting, asked, family, wire, note):
    await kit.set(search__mode=setting)
    result = await search(kit, search_mode=asked, **{family: LOOKUPS[family]})
    assert standin.requests[0].body["settings"]["external_web_access"] == wire
    assert not result.is_error
    assert note in result.text if note else not result.data["notes"]


async def test_a_pdf_is_opened_once_for_its_screenshots(kit, standin):
    pages = [{"ref_id": REPORT, "pageno": 0}, {"ref_id": REPORT, "pageno": 1}]
    result = await search(kit, screenshot=[*pages, {"ref_id": "https://example.org/gone", "pageno": 0}])
    assert [(block["kind"], block["url"]) for block in result.data["blocks"]] == [
        ("page", REPORT),
        ("page", REPORT),
        ("error", ""),
    ]
    assert "Direct URLs are often refused" in result.text
    assert len(standin.requests) == 3

    await search(kit, screenshot=[{"ref_id": "turn0view0", "pageno": 2}])
    assert len(standin.requests) == 4


async def test_an_effort_goes_with_the_query_and_prose_comes_back_whole(kit, standin):
    await kit.set(search__effort="max")
    prose = f"Otters eat fish. {cite('turn0search0')}\n\nThey also eat crabs."
    standin.state(Search).outputs.append(prose)
    result = await search(kit, query="what do otters eat?", responseLength="long")
    await search(kit, time=LOOKUPS["time"])
    question, lookup = (request.body for request in standin.requests)
    assert (question["input"], question["reasoning"]) == ("what do otters eat?", {"effort": "max"})
    assert question["commands"]["response_length"] == "long"
    assert result.text == "Otters eat fish. [turn0search0]\nThey also eat crabs."
    assert not lookup.keys() & {"input", "reasoning"}


async def test_the_users_own_flag_beats_a_fixed_mode(kit):
    await kit.set(search__mode="cached")
    assert (await search(kit, {"is_user": True}, query="x", search_mode="live")).data["mode"] == "live"


async def test_four_searches_get_a_longer_response(kit):
    result = await search(kit, query="a", search_query=[{"q": q} for q in "bcd"])
    assert len(result.data["blocks"]) == 8
    assert "turn0search0 turn0search2 turn0search4 turn0search6" in await kit.card("openai_websearch", result)


async def test_a_session_has_its_own_references_and_model(kit, standin):
    await search(kit, query="otters")
    session = {"session": Session("session-1", login="codex", model="gpt-6.1-sol")}
    result = await search(kit, session, open=[{"ref_id": "turn0search0"}])
    assert (standin.requests[1].body["id"], standin.requests[1].body["model"]) == ("session-1", "gpt-6.1-sol")
    assert result.is_error
    assert "Search again" in result.text
    assert (await kit.ledger())[-1].outcome == "failed"


async def test_the_stored_id_is_replaced_only_by_a_new_search_after_a_long_pause(kit, standin):
    for arguments in ({"query": "a"}, {"open": [{"ref_id": "turn0search0"}]}, {"query": "b"}):
        await search(kit, **arguments)
        os.utime(kit.world.pitap_home / "search-id", (0, 0))
    first, followed, new = (request.body["id"] for request in standin.requests)
    assert first == followed != new


async def test_items_dropped_from_a_batch_get_their_own_hints(kit):
    result = await search(
        kit,
        finance=[
            {"ticker": "BTC-USD", "type": "crypto"},
            {"ticker": "EXMP", "type": "equity"},
            {"ticker": "0700.HK", "type": "equity"},
        ],
        weather=[{"location": "Atlantis"}],
        sports=[{"fn": "standings", "league": "nhl"}, {"fn": "schedule", "league": "nba", "team": "GSW"}],
    )
    hints = ("try once more", "bare ticker", "outside the US", "NHL standings", "whole schedule")
    for hint, line in zip(hints, result.data["missing"], strict=True):
        assert hint in line
        assert line in result.text
    assert not result.is_error


async def test_no_hits_is_not_an_error_but_no_data_is(kit):
    assert not (await search(kit, query="nothing")).is_error
    assert (await search(kit, weather=[{"location": "Atlantis"}])).is_error


async def test_escape_sequences_reach_neither_card_nor_model(kit, standin):
    attack = "\x1b]0;x\x07\x1b[2J\x9b1m\r"
    standin.state(Search).outputs.append(
        f"T{attack} (https://a.test/{attack})\n{cite('turn0search0')} [b]{attack}\ud83d"
    )
    result = await search(kit, query="x")
    card = await kit.card("openai_websearch", result)
    assert all(text.replace("\n", "").isprintable() for text in (result.text, card))
    assert "[b]" in card
    assert "\x1b[2J" not in await kit.card("openai_websearch", result, color=True)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"query": " "},
        {"query": "語" * 2800},
        {"query": "a", "search_query": [{"q": "b"}] * 4},
        {"open": [{"ref_id": "turn0search0"}] * 4},
        {"time": [{"utc_offset": "Tokyo"}]},
        {"weather": [{"location": "Oslo", "start": "2027-02-30"}]},
        {"sports": [{"fn": "standings", "league": "chess"}]},
    ],
)
async def test_bad_arguments_are_refused_unsent(kit, standin, arguments):
    with pytest.raises(UsageError):
        await search(kit, **arguments)
    assert not standin.requests
