"""Reads the lines of pi's session files."""

import re
from typing import ClassVar

import msgspec

from pitap.features.history.records import (
    Amount,
    ImportedTurn,
    Name,
    SessionFile,
    key_of,
    model_name,
    seconds_of,
)
from pitap.wire.titles import title_of
from pitap.wire.turn import Outcome

_OUTCOMES: dict[str | None, Outcome] = {"length": "incomplete", "error": "failed", "aborted": "cancelled"}
# A session's file is named TIME_ID.jsonl.
_ID_IN_PATH = re.compile(r"Z_([^\\/]+)\.jsonl$")


class _Cost(msgspec.Struct, gc=False):
    total: Amount | None = None


class _Usage(msgspec.Struct, rename="camel", gc=False):
    # Unlike OpenAI's, this leaves out what was read from the cache or written to it.
    input: Amount | None = None
    output: Amount | None = None
    cache_read: Amount | None = None
    cache_write: Amount | None = None
    reasoning: Amount | None = None
    cost: _Cost | None = None


class _Message(msgspec.Struct, rename="camel", gc=False):
    role: str = ""
    timestamp: float | str | None = None
    provider: Name | None = None
    model: Name | None = None
    thinking_level: Name | None = None
    response_id: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


class PiLine(msgspec.Struct, rename="camel", gc=False):
    """One line, with the fields of all the types that matter."""

    type: str
    timestamp: float | str = ""
    id: Name | None = None
    cwd: Name | None = None
    parent_session: str | None = None
    message: _Message | None = None
    name: str | None = None
    kind: str | None = None
    provider: Name | None = None
    model: Name | None = None
    model_id: Name | None = None
    usage: _Usage | None = None


class PiFile(SessionFile, tag="pi", kw_only=True):
    """The state of one file, which takes its entries in order."""

    ENTRY: ClassVar = PiLine
    BULK: ClassVar = b'"message":{"role":"toolResult"'
    TYPES: ClassVar = ("message", "model_change", "session_info", "usage", "compaction", "branch_summary")

    began_at: float
    # The session that the header names. It is a fork of it only if it has copies of its turns.
    source: str | None = None

    @classmethod
    def begin(cls, header: PiLine) -> PiFile | None:
        if header.type != "session" or not header.id:
            return None
        source = _ID_IN_PATH.search(header.parent_session or "")
        return cls(
            session=header.id,
            project=header.cwd,
            began_at=seconds_of(header.timestamp),
            source=source[1] if source else None,
        )

    def take(self, entry: PiLine) -> ImportedTurn | None:
        if entry.message:
            return self._take_message(entry, entry.message)
        if entry.type == "model_change":
            self.provider = entry.provider
            self.model = entry.model_id
        elif entry.type == "session_info":
            self.name = title_of(entry.name)
        elif entry.usage and entry.type in self.TYPES:
            return self._take_aside(entry, entry.usage)
        return None

    def _take_message(self, entry: PiLine, message: _Message) -> ImportedTurn | None:
        if message.role == "user":
            self.prompt_at = None
        # The usage in a tool's result is left out: a sub-agent's turns are in a file of its own too.
        if message.role != "assistant" or not message.usage:
            return None
        self.provider = message.provider
        self.model = message.model
        self.effort = message.thinking_level
        started_at = seconds_of(message.timestamp or entry.timestamp)
        turn = self._turn(started_at, message.usage, message.response_id, message.provider, message.model)
        if turn:
            turn.outcome = _OUTCOMES.get(message.stop_reason, "completed")
        return turn

    def _take_aside(self, entry: PiLine, usage: _Usage) -> ImportedTurn | None:
        """A summary, or usage that pi or an extension recorded beside the conversation."""
        provider = entry.provider or self.provider
        turn = self._turn(seconds_of(entry.timestamp), usage, entry.type, provider, entry.model or self.model)
        if turn is None:
            return None
        if entry.type != "usage":
            turn.is_compaction = True
        elif entry.kind == "cache_warm":
            turn.kind = "prewarm"
        else:
            turn.kind = "usage"
        return turn

    def _turn(
        self, started_at: float, usage: _Usage, mark: str | None, provider: str | None, model: str | None
    ) -> ImportedTurn | None:
        cached = int(usage.cache_read or 0)
        written = int(usage.cache_write or 0)
        input_tokens = int(usage.input or 0) + cached + written
        output_tokens = int(usage.output or 0)
        if not input_tokens and not output_tokens:
            return None
        if started_at < self.began_at:
            self.forked_from = self.source
        is_subscription = provider is not None and provider.startswith("openai-codex")
        return ImportedTurn(
            # An entry's id is no part of it: pi makes new ones when it upgrades a file.
            key=key_of(started_at, mark, input_tokens, output_tokens),
            started_at=started_at,
            session=self.session,
            project=self.project,
            client="pi",
            provider=provider,
            login="codex" if is_subscription else None,
            model=model_name(provider, model),
            effort=self.effort,
            input_tokens=input_tokens,
            cached_tokens=cached,
            cache_write_tokens=written,
            output_tokens=output_tokens,
            reasoning_tokens=None if usage.reasoning is None else int(usage.reasoning),
            cost_usd=usage.cost.total if usage.cost else None,
            cost_is_equivalent=is_subscription,
            prompt_at=self.prompt_of(started_at),
        )
