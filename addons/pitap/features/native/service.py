"""The model profiles at work: the edits they make, and what each session's service has turned down."""

import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from pitap.app.draft import Draft
from pitap.app.hub import Hub
from pitap.app.signals import Notice
from pitap.features.native import checkpoint, lite, profiles, search
from pitap.features.native.checkpoint import Checkpoint
from pitap.features.native.profiles import Target, Verdict
from pitap.settings import Settings
from pitap.util.bounded import remember
from pitap.wire.hosts import Login
from pitap.wire.rejections import Failure
from pitap.wire.turn import Exchange, Origin

_MOST_SESSIONS = 1000


@dataclass
class _SessionMemory:
    """What one session's service has turned down, and which warnings its user has had."""

    # By base URL, then by feature: why it is off.
    rejected: dict[str, dict[str, str]] = field(default_factory=dict)
    warnings_given: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Suspension:
    """Keeps every session off pitap's WebSockets, for one login at one host or else everywhere."""

    reason: str
    until: float
    host: str | None = None
    login: Login | None = None

    def applies_to(self, target: Target) -> bool:
        if time.time() >= self.until:
            return False
        return self.host is None or (self.host, self.login) == (
            urlsplit(target.base_url).hostname,
            target.login,
        )


class Native:
    """Applies the native features to requests, and switches off those that the service rejects."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._sessions: dict[str, _SessionMemory] = {}
        # By session, while a pi is attached: its latest summary and the checkpoint that stands for it.
        self.checkpoints: dict[str, tuple[str, Checkpoint]] = {}
        self.suspensions: list[Suspension] = []

    def verdicts(self, settings: Settings, target: Target, session: str | None) -> dict[str, Verdict]:
        """Each wire feature's verdict for a model in one session."""
        memory = self._sessions.get(session or "")
        rejected: dict[str, str] = {}
        if memory:
            rejected |= memory.rejected.get(target.base_url, {})
        for suspension in self.suspensions:
            if suspension.applies_to(target):
                rejected["websocket"] = suspension.reason
        return profiles.wire(settings.native, target, rejected)

    def for_turn(self, settings: Settings, origin: Origin, model: str | None) -> dict[str, Verdict]:
        """Each wire feature's verdict for a turn. Empty where none can apply, as for Codex CLI."""
        if not (profiles.in_use(settings.native) and origin.client == "pi" and origin.session and model):
            return {}
        return self.verdicts(settings, Target.at(origin.host, origin.login, model), origin.session)

    def is_on(self, feature: str, origin: Origin, model: str | None) -> bool:
        verdicts = self.for_turn(self._hub.settings.get(origin.project), origin, model)
        return bool(verdicts) and verdicts[feature].on

    def edit(self, draft: Draft) -> None:
        """Apply the features that change what a request says."""
        verdicts = self.for_turn(draft.settings, draft.origin, draft.model)
        # A request with no cache key is one of pi's summaries, not a turn of the conversation.
        if not (verdicts and draft.editable and "prompt_cache_key" in draft.payload.members):
            return
        if verdicts["compaction"].on:
            self._replay(draft)
        if verdicts["hosted_search"].on:
            search.declare(draft)
        if verdicts["lite"].on:
            self._send_as_lite(draft)
        elif verdicts["lite"].why == profiles.LITE_CONFLICT:
            self._explain_no_lite(draft, profiles.LITE_CONFLICT)

    def _send_as_lite(self, draft: Draft) -> None:
        obstacle = lite.obstacle(draft)
        if obstacle:
            self._explain_no_lite(draft, obstacle)
        else:
            lite.rewrite(draft)

    def _explain_no_lite(self, draft: Draft, reason: str) -> None:
        draft.notes.append(f"not sent as Lite: {reason}")
        self.warn(draft.origin.session, f"Requests are not sent as Responses Lite: {reason}.")

    def _replay(self, draft: Draft) -> None:
        held = self.checkpoints.get(draft.origin.session or "")
        # A continuation has the checkpoint in its history already.
        if not held or "previous_response_id" in draft.payload.members:
            return
        summary, stored = held
        if stored.suits(draft.origin, draft.model):
            checkpoint.replay(draft, summary, stored)
        else:
            draft.notes.append("the checkpoint is for another model or login, so pi's summary was sent")

    def failed(self, exchange: Exchange, event: bytes) -> None:
        """Switch off what an error names as unsupported. The request is not sent again."""
        origin = exchange.origin
        turn = exchange.turn
        verdicts = self.for_turn(self._hub.settings.get(origin.project), origin, turn.model)
        failure = Failure.read(event, turn.status)
        for feature in profiles.EDITS:
            if verdicts and verdicts[feature].on and failure.rejects(feature):
                self.reject(origin, feature, f"{origin.host} answered that it is unsupported")
        if checkpoint.was_replayed(exchange) and failure.is_about_checkpoint:
            self.reject(origin, "compaction", f"{origin.host} did not accept the checkpoint")

    def reject(self, origin: Origin, feature: str, reason: str) -> None:
        """Switch a feature off for one session and host, and tell the user."""
        base_url = Target.at(origin.host, origin.login, "").base_url
        rejected = self._memory(origin.session).rejected.setdefault(base_url, {})
        if feature not in rejected:
            rejected[feature] = f"{reason} (this session only)"
            self.warn(origin.session, f"{feature} is off for this session: {reason}. /reload tries it again.")

    def warn(self, session: str | None, text: str) -> None:
        """Warn once in a session. It shows in `status` too, since not every pi has a screen."""
        warnings_given = self._memory(session).warnings_given
        if text not in warnings_given:
            warnings_given.add(text)
            self._hub.faults.report("native", text)
            self._hub.hooks.notice.send(Notice(text, session))

    def forget(self, session: str) -> None:
        self._sessions.pop(session, None)

    def _memory(self, session: str | None) -> _SessionMemory:
        key = session or ""
        return remember(self._sessions, key, self._sessions.get(key) or _SessionMemory(), _MOST_SESSIONS)


def tool_verdict(settings: Settings, target: Target, name: str) -> Verdict | None:
    """What the profiles say of a tool, if anything."""
    key = next((key for key, tool in profiles.TOOLS.items() if tool == name), None)
    if key is None or (key == "apply_patch" and settings.tools.apply_patch == "off"):
        return None
    return profiles.tool(settings.native, target, key)
