"""pitap's own fault never costs a turn."""

import asyncio
import json

from pitap.app.hub import Hub
from pitap.app.turns import Turns
from pitap.proxy.requests import Outgoing
from pitap.store.paths import Paths
from pitap.store.tables import turns
from pitap.wire.payload import Payload
from pitap.wire.turn import Origin

ORIGIN = Origin("api.openai.com", "api_key", "pi", "sse", session="s")


def fail(*_):
    raise ValueError("a planted prompt")


def in_hub(folder, work):
    async def run():
        async with Hub(Paths(folder, folder)) as hub:
            await work(hub, hub.service(Turns))

    asyncio.run(run())


def test_a_failing_edit_undoes_the_others_and_its_text_is_not_kept(tmp_path):
    async def work(hub, service):
        await hub.change_settings({"tier": "fast"})
        payload = Payload(b'{"model": "gpt-6.1-sol"}')
        assert Outgoing(ORIGIN, payload).edited(hub).payload.text("service_tier") == "priority"
        hub.hooks.edit.add(fail)
        assert Outgoing(ORIGIN, payload).edited(hub).payload is payload
        assert hub.faults.by_kind["edit"].message.startswith("ValueError in ")
        assert "planted" not in repr(hub.faults.by_kind)

    in_hub(tmp_path, work)


def test_a_failing_observer_does_not_lose_the_turn(tmp_path):
    async def work(hub, service):
        for signal in (
            hub.hooks.turn_started,
            hub.hooks.turn_ended,
            hub.hooks.event("response.completed"),
        ):
            signal.connect(fail)
        live = service.begin(ORIGIN, None)
        live.announce()
        live.event(b'{"type": "response.completed"}')
        assert [turn.outcome for turn in await hub.ledger.read(turns.select)] == ["completed"]
        assert hub.faults.by_kind["observer"].count == 3

    in_hub(tmp_path, work)


def test_the_ring_is_bounded_by_count_and_by_size(tmp_path):
    async def work(hub, service):
        await hub.change_settings({"history.payloads": 3, "history.payload_megabytes": 1})

        def kept_after(*sizes):
            for size in sizes:
                service.begin(ORIGIN, Payload(json.dumps({"input": "x" * size}).encode())).close("client")
            return [exchange.payload and len(exchange.payload.get("input")) for exchange in service.recent]

        assert kept_after(1, 2, 3, 4) == [2, 3, 4]
        assert kept_after(600_000, 700_000) == [700_000]
        assert kept_after(2_000_000) == [700_000, None]

    in_hub(tmp_path, work)
