import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.features.search import cards, compact, failures
from pitap.features.search.blocks import parse
from pitap.util.render import render
from tests.standin.endpoints.search import SEPARATOR, cite


def source(number, body="Text", title="Title", url="https://a.test/"):
    return f"{title} ({url})\n{cite(f'turn0search{number}')} [wordlim: 200] Crawled: today; {body}"


def page(number, lines):
    body = "\n".join(f"L{index}: {line}" for index, line in enumerate(lines))
    return f"Page (https://a.test/{number})\n{cite(f'turn1view{number}')} Total lines: {len(lines)}\n{body}"


def lookup(kind, body):
    (block,) = parse(f"{cite(f'turn0{kind}0')} {body}")
    return block


@pytest.mark.parametrize(
    "joint", [f"\n{SEPARATOR}", SEPARATOR, "\n---\n", "\n", "\n\n", f"\r\n{'-' * 80}\r\n"]
)
def test_blocks_are_found_whatever_separates_them(joint):
    blocks = parse(joint.join([source(0, "One"), source(1, "Two"), f"{cite('turn0time0')} Noon"]))
    assert [(block["ref"], block["text"]) for block in blocks] == [
        ("turn0search0", "One"),
        ("turn0search1", "Two"),
        ("turn0time0", "Noon"),
    ]


def test_rules_and_markers_in_content_split_nothing():
    body = f"Above\n{SEPARATOR}Below, see {cite('turn0search7')}"
    first, second = parse(source(0, body) + SEPARATOR + page(0, ["a", "-" * 80, "b"]))
    assert first["text"] == f"Above\n{SEPARATOR}Below, see [turn0search7]"
    assert second["text"] == f"L0: a\nL1: {'-' * 80}\nL2: b"


@pytest.mark.parametrize(
    ("title", "url", "clean"),
    [
        ("Otter (animal)", "https://a.test/Otter_(animal)", None),
        ("", "https://a.test/x.pdf", None),
        ("No address", "", None),
        ("T", "https://a.test/a%25252520b?next=%2520", "https://a.test/a%20b?next=%2520"),
    ],
)
def test_headings(title, url, clean):
    (block,) = parse(source(0, title=title, url=url))
    assert (block["title"], block["url"]) == (title, clean or url)


def test_a_page_keeps_its_line_and_link_numbers():
    header = f'T (https://a.test/)\n{cite("turn1view0")} Source: find({{"pattern":"a; b"}}); Total lines: 3\n'
    (block,) = parse(header + f"L0: {cite('0†Diet†a.test')} L1: See 【1†map】 L2: end")
    assert block["meta"] == {"Source": 'find({"pattern":"a; b"})', "Total lines": "3"}
    assert block["text"] == "L0: 【0†Diet†a.test】\nL1: See 【1†map】\nL2: end"


def test_failures_and_unknown_blocks_among_good_ones():
    pieces = [source(0), "ClientResponseError: 500", f"{cite('turn0time0')} Noon", "A new layout"]
    blocks = parse(SEPARATOR.join([*pieces, f"{cite('turn0recipe0')} Soup", "Empty search results"]))
    assert [block["kind"] for block in blocks] == ["source", "error", "time", "unknown", "unknown", "empty"]
    assert failures.explain(blocks, {}) == []
    assert "500\nThe service failed" in compact.for_model(blocks, [])
    assert "A new layout\n\n[turn0recipe0]\nSoup" in compact.for_model(blocks, [])


def test_results_complete_the_blocks():
    results = [
        {"ref_id": "turn0search0", "title": "Listed", "url": "https://b.test/"},
        {"ref_id": "turn0news1", "title": "Only listed", "url": "https://c.test/", "snippet": "Short"},
        {"ref_id": None, "title": 7},
    ]
    blocks = parse(source(0, title="", url=""), results)
    assert [(block["title"], block["url"], block["text"]) for block in blocks] == [
        ("Listed", "https://b.test/", "Text"),
        ("Only listed", "https://c.test/", "Short"),
    ]


def test_a_page_left_out_of_a_batch_is_noticed():
    (line,) = failures.explain(parse(page(0, ["a"])), {"open": [{}, {}]})
    assert line.startswith("Only 1 of 2 pages")


def test_the_change_of_a_price_is_recomputed():
    block = lookup(
        "finance",
        "Big (Holdings) Inc. (BIG) is a equity in the USA market. "
        "The price is 90.0 USD currently with a change "
        "of -10.00000 (-0.10000%) from the previous close. The market cap is None. Dividends are paid.",
    )
    assert "-10.00000 (-10.00%) from" in block["text"]
    details = block["details"]
    assert (details["name"], details["change_percent"], details["market_cap"]) == (
        "Big (Holdings) Inc.",
        -10,
        None,
    )
    assert details["other"] == ["Dividends are paid."]


def test_alerts_shrink_to_their_summaries():
    dump = r"""[SevereWeather(summary="Don't go.", details='Long'), SevereWeather(summary='It\'s icy.')]"""
    block = lookup(
        "forecast", f"Weather for Oslo, Oslo, Norway:\n09:00 | 3°C\nSevere weather alerts:\n{dump}"
    )
    assert block["text"] == "Weather for Oslo, Norway:\n09:00 | 3°C\nAlert: Don't go.\nAlert: It's icy."
    assert block["details"]["other"] == ["09:00 | 3°C"]


def test_a_schedule_passes_through():
    assert lookup("sports", "Otters at Herons 99-97")["details"] == {
        "standings": [],
        "other": ["Otters at Herons 99-97"],
    }


@pytest.mark.parametrize("lines", [["x"] * 3000, ["語" * 100] * 400, ["x" * 90_000]])
def test_long_output_is_cut_fairly_and_keeps_every_reference(lines):
    text = compact.for_model(
        parse(SEPARATOR.join([page(0, lines), page(1, lines), source(0, "Whole")])), ["A note"]
    )
    assert len(text.encode()) <= 50_000
    assert len(text.split("\n")) <= 2000
    assert len(text.encode()) > 45_000 or len(text.split("\n")) > 1900
    assert re.findall(r"\[(turn\w+)\]", text) == ["turn1view0", "turn1view1", "turn0search0"]
    assert (text.count("\nL0: "), text.count("[cut]")) == (2, 2)
    assert text.startswith("A note\n\n[Output was cut")
    assert text.endswith("Whole")


KINDS = ("search", "view", "image", "forecast", "finance", "sports", "time", "new")
FRAGMENTS = st.sampled_from(
    [
        *(f"\n{cite(f'turn0{kind}0')} " for kind in KINDS),
        *(
            "\n",
            "\n",
            SEPARATOR,
            "---",
            "\nT (https://a.test/)",
            "Internal Error ()",
            "()",
            "Found no tool response",
        ),
        *("\ue200", "\ue201", "\ue202", "cite", "【1†a】", "L1: ", "Crawled: ", "; ", "Source: open({", "})"),
        *(
            "Weather for ",
            "Severe weather alerts:",
            "summary='",
            "'",
            "\\",
            "\nMonday, May 1: a, High: 1, Low: 2",
        ),
        *(
            "The price is 1 USD currently with a change of 1 (1%) from the previous close.",
            "The PE ratio is ,.",
        ),
        *("\n# Division: A", "\nOtters 1-2", "The time in UTC is ", "\x1b[2J", "\ud83d", " "),
    ]
)


@given(st.lists(FRAGMENTS | st.text(max_size=4), max_size=30).map("".join), st.booleans())
def test_any_output_parses_encodes_and_draws(output, expanded):
    blocks = parse(output)
    missing = failures.explain(blocks, {"time": [{"utc_offset": "+00:00"}], "open": [{}]})
    json.dumps(blocks, allow_nan=False, ensure_ascii=False).encode()
    text = compact.for_model(blocks, missing)
    assert all(f"[{block['ref']}]" in text for block in blocks if block["ref"])
    assert "\x1b" not in text + render(cards.results(blocks, missing, expanded), width=40)


@given(
    st.lists(
        st.sampled_from(
            [
                *(f"\n{cite(f'turn0{k}0')} " for k in KINDS),
                "\n",
                SEPARATOR,
                " ",
                "WORD",
                "\nWORD (https://a.test/)",
                "L1: ",
            ]
        ),
        max_size=30,
    )
)
def test_no_word_is_lost(fragments):
    output = "".join(fragments)
    assert compact.for_model(parse(output), []).count("WORD") == output.count("WORD")
