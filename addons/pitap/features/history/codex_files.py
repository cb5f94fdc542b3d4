"""Reads the lines of Codex CLI's session files."""

from typing import Any, ClassVar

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


class _Usage(msgspec.Struct, frozen=True, gc=False):
    input_tokens: Amount = 0.0
    cached_input_tokens: Amount = 0.0
    cache_write_input_tokens: Amount = 0.0
    output_tokens: Amount = 0.0
    reasoning_output_tokens: Amount = 0.0

    def __sub__(self, earlier: _Usage) -> _Usage:
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(earlier), strict=True)
        return _Usage(*(max(0.0, now - before) for now, before in pairs))


class _Counts(msgspec.Struct, gc=False):
    total_token_usage: _Usage | None = None
    last_token_usage: _Usage | None = None


class _Window(msgspec.Struct, gc=False):
    """Only a subscription has quota windows. What is in one does not matter."""


class _Limits(msgspec.Struct, gc=False):
    primary: _Window | None = None


class _Settings(msgspec.Struct, gc=False):
    service_tier: Name | None = None


class _Payload(msgspec.Struct, gc=False):
    type: str | None = None
    # Of `session_meta` and `turn_context`.
    id: Name | None = None
    cwd: Name | None = None
    forked_from_id: Name | None = None
    source: Any = None
    model_provider: Name | None = None
    creator_account_id: str | None = None
    turn_id: str | None = None
    model: Name | None = None
    effort: Name | None = None
    # Of `token_usage_record`.
    usage: _Usage | None = None
    thread_token_usage: _Usage | None = None
    # Of events.
    info: _Counts | None = None
    rate_limits: _Limits | None = None
    thread_settings: _Settings | None = None


class CodexLine(msgspec.Struct, gc=False):
    """One line, with the fields of all the types that matter."""

    type: str
    timestamp: str = ""
    payload: _Payload | None = None


class CodexFile(SessionFile, tag="codex", kw_only=True):
    """The state of one file, which takes its entries in order.

    Every version writes a `token_count` event after an answer, and repeats it at will. Later versions
    write a `token_usage_record` before it.
    """

    ENTRY: ClassVar = CodexLine
    BULK: ClassVar = b'"type":"response_item"'
    TYPES: ClassVar = ("session_meta", "turn_context", "token_usage_record", "event_msg")

    # A fork's copies of turns have new times. They are known by their running totals and by this: the
    # id of their prompt or, in old files, that of the first session of the line.
    scope: str
    is_subscription: bool = False
    tier: str | None = None
    total: _Usage = _Usage()
    # The usage of a record whose `token_count` has yet to come.
    recorded: _Usage | None = None

    @classmethod
    def begin(cls, header: CodexLine) -> CodexFile | None:
        meta = header.payload
        if header.type != "session_meta" or not meta or not meta.id:
            return None
        return cls(
            session=meta.id,
            scope=meta.forked_from_id or meta.id,
            project=meta.cwd,
            provider=meta.model_provider or "openai",
            is_subscription=bool(meta.creator_account_id),
            parent=_parent(meta.source),
            forked_from=meta.forked_from_id,
        )

    def take(self, entry: CodexLine) -> ImportedTurn | None:
        payload = entry.payload
        if payload is None:
            return None
        if entry.type == "event_msg":
            return self._take_event(entry, payload)
        if entry.type == "turn_context":
            self.scope = payload.turn_id or self.scope
            self.model = payload.model or self.model
            self.effort = payload.effort
        elif entry.type == "session_meta" and payload.id and payload.id != self.session:
            self.scope = payload.id
        elif entry.type == "token_usage_record" and payload.usage:
            self.recorded = payload.usage
            return self._turn(entry, payload.usage, payload.thread_token_usage, payload.model or self.model)
        return None

    def _take_event(self, entry: CodexLine, event: _Payload) -> ImportedTurn | None:
        if event.type in ("task_started", "user_message"):
            self.prompt_at = None
            self.scope = event.turn_id or self.scope
        if event.thread_settings:
            self.tier = event.thread_settings.service_tier
        if event.rate_limits and event.rate_limits.primary:
            self.is_subscription = True
        if event.type != "token_count" or not event.info:
            return None
        total = event.info.total_token_usage
        if total is None or total == self.total:
            return None
        usage = event.info.last_token_usage or total - self.total
        self.total = total
        if usage == self.recorded:
            self.recorded = None
            return None
        return self._turn(entry, usage, total, self.model)

    def _turn(
        self, entry: CodexLine, usage: _Usage, total: _Usage | None, model: str | None
    ) -> ImportedTurn | None:
        if not usage.input_tokens and not usage.output_tokens:
            return None
        # The files have only the time at which an answer ended.
        ended_at = seconds_of(entry.timestamp)
        return ImportedTurn(
            key=key_of(self.scope, total or ended_at, usage),
            started_at=ended_at,
            session=self.session,
            project=self.project,
            client="codex",
            provider=self.provider,
            login="codex" if self.is_subscription else None,
            model=model_name(self.provider, model),
            effort=self.effort,
            tier_sent=self.tier,
            input_tokens=int(usage.input_tokens),
            cached_tokens=int(usage.cached_input_tokens),
            cache_write_tokens=int(usage.cache_write_input_tokens),
            output_tokens=int(usage.output_tokens),
            reasoning_tokens=int(usage.reasoning_output_tokens),
            cost_is_equivalent=self.is_subscription,
            prompt_at=self.prompt_of(ended_at),
        )


def _parent(source: object) -> str | None:
    match source:
        case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
            return parent
    return None
