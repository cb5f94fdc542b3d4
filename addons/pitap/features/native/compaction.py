"""Native compaction: asks for a checkpoint while pi writes its summary, and keeps both in pi's session."""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec

from pitap.features.native import checkpoint
from pitap.features.native.checkpoint import Checkpoint
from pitap.features.native.service import Native
from pitap.pi.facts import Compaction, Event
from pitap.pi.link import Gone
from pitap.pi.session import PiSession, PiSessions
from pitap.pi.traffic import Traffic
from pitap.util.errors import PitapError
from pitap.util.fields import member, text
from pitap.wire.turn import Exchange, Origin

_DETAILS_KEY = "pitapCheckpoint"


class Compactor:
    """Adds a checkpoint to each of a session's compactions, and keeps the latest ready for replay."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        self._native = pi.hub.service(Native)
        # The summary that is in the model's context now.
        self._summary: str | None = None
        pi.events.connect(self._take)
        pi.ended.connect(self._ended)
        pi.spawn(self._load_checkpoint())

    async def compact(self, request: Compaction) -> dict[str, Any] | None:
        """Have pi summarise while the service makes a checkpoint. None leaves the compaction to pi."""
        pi = self._pi
        session = pi.session
        if not (session.host and session.login):
            return None
        origin = Origin(session.host, session.login, "pi", "sse", session.account, pi.id, pi.folder)
        if not self._native.is_on("compaction", origin, pi.facts.model) or await self._is_unfit(request):
            return None
        asking = pi.hub.spawn(self._request_checkpoint(), "compaction")
        try:
            result = await pi.summarize()
            await asyncio.wait([asking])
        finally:
            asking.cancel()
        # Whatever became of the checkpoint, the summary is paid for and is what pi would have made.
        if asking.exception():
            return result
        made, usage = asking.result()
        result["usage"] = _add_usage(result.get("usage"), usage)
        if made:
            result["details"] = {**member(result, "details"), _DETAILS_KEY: msgspec.to_builtins(made)}
            # The next request can be here before pi has said that it stored the compaction.
            self._native.checkpoints[pi.id] = (result["summary"], made)
        return result

    async def _is_unfit(self, request: Compaction) -> bool:
        """Whether a checkpoint will not do here.

        A checkpoint takes no instructions, is made of the images too, and only the proxy can read it.
        """
        if request.instructions or self._pi.part(Traffic).bypass:
            return True
        return bool(member(await self._pi.ask("pi.getSettings"), "images").get("blockImages"))

    async def _request_checkpoint(self) -> tuple[Checkpoint | None, object]:
        """Ask the service for a checkpoint. Returns it, if one came, and the request's usage."""
        pi = self._pi
        seen: list[Exchange] = []

        def started(exchange: Exchange) -> None:
            ours = exchange.origin.session == pi.id and exchange.payload
            if ours and checkpoint.is_trigger(ours.items("input")):
                exchange.turn.kind = "compaction"
                seen.append(exchange)

        disconnect = pi.hub.hooks.turn_started.connect(started)
        try:
            answer = await pi.link.ask("resend", [checkpoint.TRIGGER], checkpoint.TRIGGER_HEADERS)
        except PitapError as error:
            answer = {"error": str(error)}
        finally:
            disconnect()
        window = pi.facts.context.context_window if pi.facts.context else 0
        # In a small window, the messages must not undo the compaction.
        budget = min(checkpoint.RETAINED_TOKENS, int(window / 4) or checkpoint.RETAINED_TOKENS)
        made = None
        if seen:
            made = await asyncio.to_thread(checkpoint.from_answer, seen[-1], self._summary, budget)
        if not made:
            self._native.warn(pi.id, f"No checkpoint came ({_why_none(seen)}), so pi's summary stands alone.")
        return made, answer.get("usage")

    def _take(self, event: Event) -> None:
        if event.type in ("session_compact", "session_compact_failed", "session_tree"):
            self._pi.spawn(self._load_checkpoint())

    async def _load_checkpoint(self) -> None:
        """Load the checkpoint of the branch's latest compaction, the only one in the model's context."""
        with suppress(Gone):
            entry: dict[str, Any] = next(reversed(await self._pi.entries("compaction")), {})
            self._summary = text(entry.get("summary"))
            self._native.checkpoints.pop(self._pi.id, None)
            with suppress(msgspec.ValidationError):
                stored = msgspec.convert(member(entry, "details").get(_DETAILS_KEY), Checkpoint)
                if self._summary:
                    self._native.checkpoints[self._pi.id] = (self._summary, stored)

    def _ended(self) -> None:
        if not self._pi.hub.service(PiSessions).get(self._pi.id):
            self._native.checkpoints.pop(self._pi.id, None)


def _add_usage(first: Any, second: Any) -> Any:
    """Two of pi's usage records as one."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _add_usage(first.get(key), second.get(key)) for key in first | second}
    if isinstance(first, int | float) and isinstance(second, int | float):
        return first + second
    if first is None:
        return second
    return first


def _why_none(requests: list[Exchange]) -> str:
    """Why these requests for a checkpoint brought none."""
    if not requests:
        return "unsent"
    turn = requests[-1].turn
    if turn.error:
        return turn.error
    if turn.outcome and turn.outcome != "completed":
        return turn.outcome
    return "empty"
