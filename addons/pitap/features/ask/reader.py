"""Reads the streamed answer to a question."""

import time
from typing import TYPE_CHECKING, Any

from pitap.app.tools.context import Context, Progress
from pitap.util.fields import member, objects, parse_object
from pitap.util.text import plain
from pitap.wire.rejections import Failure
from pitap.wire.tracker import Tracker
from pitap.wire.turn import Turn

if TYPE_CHECKING:
    from pitap.backend.streams import Stream


class AnswerReader:
    """Collects the answer from the events, since the last one's `output` can be empty."""

    def __init__(self, tracker: Tracker, context: Context) -> None:
        self.error: str | None = None
        self._tracker = tracker
        self._context = context
        self._pieces: list[str] = []
        self._item_streamed = False

    @property
    def answer(self) -> str:
        return "".join(self._pieces)

    async def read(self, stream: Stream) -> None:
        async for data in stream.events():
            kind = self._tracker.event(data, time.monotonic())
            if kind in ("response.output_text.delta", "response.refusal.delta"):
                self._add(parse_object(data).get("delta"))
            elif kind == "response.output_item.done":
                self._end_item(member(parse_object(data), "item"))
            elif self._tracker.ended:
                self._end(data)
                return
        self._tracker.close("server", time.monotonic())
        self.error = "The stream ended before the answer was complete. It was not retried."

    def _add(self, piece: object) -> None:
        if not isinstance(piece, str) or not piece:
            return
        text = plain(piece)
        if self._pieces and not self._item_streamed:
            text = f"\n\n{text}"
        self._item_streamed = True
        self._pieces.append(text)
        self._context.report(Progress(text, is_delta=True))

    def _end_item(self, item: dict[str, Any]) -> None:
        if item.get("type") == "message" and not self._item_streamed:
            for part in objects(item.get("content")):
                self._add(part.get("text") or part.get("refusal"))
        self._item_streamed = False

    def _end(self, event: bytes) -> None:
        if not self._pieces:
            response = member(parse_object(event), "response")
            for item in objects(response.get("output")):
                self._end_item(item)
        turn = self._tracker.turn
        if turn.outcome != "completed":
            self.error = _explain(turn, Failure.read(event).message)
        elif not self._pieces:
            self.error = "The model finished without writing an answer."


def _explain(turn: Turn, said: str) -> str:
    """Why an answer did not complete."""
    sentence = "The answer is incomplete" if turn.outcome == "incomplete" else "The answer failed"
    if turn.error:
        sentence += f" ({turn.error})"
    if said:
        return f"{sentence}: {plain(said)[:500]}"
    return f"{sentence}."
