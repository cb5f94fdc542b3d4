"""The tier and the answer detail: what applies to a session, and the edits that send them."""

import re
import shlex
import time
from dataclasses import replace
from pathlib import Path

from pitap.app import models
from pitap.app.draft import Draft, shown
from pitap.app.hub import Hub
from pitap.app.session import Session
from pitap.app.signals import Notice
from pitap.app.tiers import policy
from pitap.app.tiers.names import tier_of
from pitap.app.tiers.rejected import RejectedTiers
from pitap.settings.tier import Tier
from pitap.util.text import format_duration
from pitap.wire import payload
from pitap.wire.hosts import API_HOST, CODEX_HOST
from pitap.wire.rejections import Failure
from pitap.wire.turn import Change, Origin

ROUTING_HINT = "x-codex-routing-hint"


class Tiering:
    """Decides each request's tier and answer detail, and writes them into its draft."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._rejected = hub.service(RejectedTiers)
        # The live model catalogs by account. Filled in the background and never awaited.
        self.catalogs: dict[str | None, models.Catalog] = {}

    def choice(self, session: Session | None, folder: Path | None) -> policy.Choice:
        """The tier that was chosen for a session or a folder, whether or not it can be sent."""
        layered = self._hub.settings.layered(folder)
        project = layered.settings.tier if "tier" in layered.from_project else None
        return policy.choose(session, project, layered.own, time.time())

    def for_session(self, session: Session) -> policy.Decision:
        """What the session's next request will get."""
        host = session.host or (CODEX_HOST if session.login == "codex" else API_HOST)
        reason = self._why_out_of_reach(session, host)
        if reason or not session.login:
            tier = self.choice(session, session.project).tier
            return policy.Decision(tier, None if tier == "off" else reason)
        origin = Origin(
            host, session.login, session.client, "sse", session.account, session.id, session.project
        )
        return self.decide(origin, session.model)

    def _why_out_of_reach(self, session: Session, host: str) -> str | None:
        """The reason, if there is one, why pitap cannot edit the session's requests."""
        if session.login and session.bypass:
            return f"pitap is bypassed: {session.bypass}"
        if session.unnamed_gateway:
            return self._how_to_name(session.unnamed_gateway)
        if not session.login:
            return "the model is not one of OpenAI's"
        return self.why_unedited(session.client, host)

    def _how_to_name(self, gateway: str) -> str:
        named = shlex.quote(",".join([*self._hub.settings.get().proxy.gateways, gateway]))
        return (
            f"pi sends it to {gateway}; if that is a gateway, run `pitap config set proxy.gateways {named}`"
        )

    def why_unedited(self, client: str, host: str) -> str | None:
        """The reason, if the settings give one, to leave this client's requests to this host alone."""
        proxy = self._hub.settings.get().proxy
        if host in proxy.pass_through:
            return f"{host} is in proxy.pass_through"
        if {client, "*"}.isdisjoint(proxy.edit_clients):
            return f"{client} is only observed; add it to proxy.edit_clients to edit it"
        return None

    def decide(self, origin: Origin, model: str | None) -> policy.Decision:
        """The tier for a request, and why it cannot be sent if it cannot."""
        tier = self.choice(self._hub.sessions.get(origin.session), origin.project).tier
        reason = None
        if tier in policy.PAID:
            reason = self._why_held(replace(origin, model=model))
        if model and not reason:
            reason = self._why_rejected(tier, origin, model)
        if reason:
            return policy.Decision(tier, reason)
        settings = self._hub.settings.get(origin.project)
        catalog = self.catalogs.get(origin.account, {})
        return policy.decide(tier, origin.login, origin.host, model, settings, catalog)

    def _why_rejected(self, tier: Tier, origin: Origin, model: str) -> str | None:
        seconds = self._rejected.seconds_left(tier, origin, model)
        if not seconds:
            return None
        return f"OpenAI rejected it for {model}; it is tried again in {format_duration(seconds)}"

    def _why_held(self, origin: Origin) -> str | None:
        """The reason, if a feature has one, to send no paid tier."""
        for tier_hold in self._hub.hooks.tier_hold:
            if reason := tier_hold(origin):
                return reason
        return None

    def edit_tier(self, draft: Draft) -> None:
        """Put the tier in a request, or note why it goes without."""
        decision = self.decide(draft.origin, draft.model)
        draft.tier_requested = decision.requested
        if not decision.active:
            if decision.inactive:
                draft.notes.append(f"{decision.requested} is requested but inactive: {decision.inactive}")
            else:
                draft.notes.append("the tier is off")
            self._hold_clients_tier(draft)
            return
        asked = draft.payload.text("service_tier")
        if asked == "flex" and self.choice(draft.session, draft.origin.project).source == "project":
            draft.notes.append("the request was flex already, and a project cannot make it dearer")
            return
        if asked == policy.wire_value(decision.requested, draft.origin.login):
            draft.notes.append(f"the request was {decision.requested} already")
        self._set_tier(draft, decision.requested)

    def _hold_clients_tier(self, draft: Draft) -> None:
        """Take out a paid tier that the client set itself, while paid tiers are held."""
        if tier_of(draft.payload.text("service_tier")) not in policy.PAID:
            return
        reason = self._why_held(draft.origin)
        if reason:
            draft.notes.append(reason)
            self._set_tier(draft, "standard")

    def _set_tier(self, draft: Draft, tier: Tier) -> None:
        """Put a tier in the request, and in the routing hint where the login has one."""
        value = policy.wire_value(tier, draft.origin.login)
        draft.set("service_tier", value)
        # The model's name goes into a header, so it has to look like a name.
        if draft.origin.login == "codex" and re.fullmatch(r"[\w.-]{1,100}", draft.model or "", re.ASCII):
            draft.headers[ROUTING_HINT] = policy.routing_hint(draft.model or "", value)

    def tier_rejected(self, draft: Draft, data: bytes, status: int | None = None) -> bool:
        """Take an error that came before any output, and say whether it rejects the tier that pitap set.

        `data` is the body of an HTTP error, or an event. After True the user has been told, and a new draft
        of the same request goes without that tier. Nothing was billed, so the caller sends that one.
        """
        if draft.updates.get("service_tier") is None or draft.model is None:
            return False
        tier = tier_of(draft.result().text("service_tier"))
        # Without pitap's Standard, a paid tier that the client set would go through.
        if tier is None or tier == "standard" or not Failure.read(data, status).rejects_tier:
            return False
        if self._rejected.seconds_left(tier, draft.origin, draft.model) is None:
            self._rejected.add(tier, draft.origin, draft.model)
            self._announce_rejection(tier, draft)
        return True

    def _announce_rejection(self, tier: Tier, draft: Draft) -> None:
        text = (
            f"OpenAI rejected {tier.title()} for {draft.model}, so its requests go without it for a day. "
            f"Choose the tier again with `pitap tier {tier}` to try sooner."
        )
        self._hub.hooks.notice.send(Notice(text, draft.origin.session))
        for session in self._hub.sessions:
            if session.model == draft.model:
                self._hub.hooks.session_changed.send(session)

    def edit_verbosity(self, draft: Draft) -> None:
        """Put the user's answer detail in a request, if its model takes one."""
        wanted = draft.settings.verbosity
        if wanted == "default" or draft.model is None:
            return
        if not self.takes_verbosity(draft.origin, draft.model):
            draft.notes.append(f"{draft.model} has no setting for answer detail")
            return
        raw = draft.current("text")
        text = {} if raw is None or bytes(raw) == b"null" else payload.members(raw)
        value = payload.encode(wanted)
        if text.get("verbosity") != value:
            change = Change("text.verbosity", shown(text.get("verbosity")), shown(value))
            draft.set("text", {**text, "verbosity": value}, change)

    def takes_verbosity(self, origin: Origin, model: str) -> bool:
        override = models.override(self._hub.settings.get(origin.project), origin.login, model)
        if override and override.verbosity is not None:
            return override.verbosity
        catalog = self.catalogs.get(origin.account, {})
        if origin.login == "codex" and model in catalog:
            return catalog[model].verbosity
        return models.takes_verbosity(model)
