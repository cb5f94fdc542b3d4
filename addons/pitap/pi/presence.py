"""Keeps the hub's record of a session in step with the pi that is attached for it."""

import time
from contextlib import suppress
from urllib.parse import urlsplit

from pitap.app.prices import lists
from pitap.app.signals import Notice
from pitap.app.tiers.policy import Decision
from pitap.app.tiers.tiering import Tiering
from pitap.app.turns import Turns
from pitap.pi import models, tiers
from pitap.pi.facts import Event, Facts
from pitap.pi.session import PiSession, PiSessions
from pitap.wire import hosts, wiring
from pitap.wire.routes import Route
from pitap.wire.titles import title_of


class Presence:
    """Records that a pi has a session open, which model it uses there, and when it leaves."""

    def __init__(self, pi: PiSession) -> None:
        self._pi = pi
        pi.session.client = "pi"
        pi.session.project = pi.folder
        pi.session.attached = True
        pi.session.forked_from = pi.start.forked_from or pi.session.forked_from
        tiers.begin(pi, open_elsewhere=self._is_open_elsewhere())
        self._note_launch()
        pi.listen(pi.hub.hooks.notice, self._show)
        pi.listen(pi.hub.hooks.settings_changed, self._gateways_changed)
        pi.events.connect(self._happened)
        pi.ended.connect(self._ended)

    def update(self, facts: Facts) -> None:
        """Take pi's latest facts."""
        before = self._pi.facts
        self._pi.facts = facts
        self._record_title(facts)
        if _route(before) != _route(facts):
            self._model_selected(is_switch=bool(before.model))
        self._pi.changed.send()

    def expect_traffic(self) -> None:
        if self._pi.session.host:
            self._pi.hub.hooks.traffic_expected.send(self._pi.session.host, self._pi.session.route)

    def leave(self, reason: str) -> None:
        """Take pi's word that it is leaving the session: `quit`, `reload`, `new`, `resume` or `fork`."""
        if not self._is_open_elsewhere():
            tiers.end(self._pi, reason)

    def _record_title(self, facts: Facts) -> None:
        session = self._pi.session
        session.note_prompt(facts.first_prompt or "")
        name = title_of(facts.name)
        if name != session.name:
            session.name = name
            self._pi.hub.hooks.session_changed.send(session)

    def _happened(self, event: Event) -> None:
        session = self._pi.session
        if event.type == "message_end" and event.role == "user":
            session.note_prompt(event.text)
        elif event.type == "session_before_compact":
            session.is_compacting = True
        elif event.type in ("session_compact", "session_compact_failed", "turn_start"):
            session.is_compacting = False

    def _note_launch(self) -> None:
        pi = self._pi
        proxy = pi.environment.get("https_proxy", pi.environment.get("HTTPS_PROXY", ""))
        if not wiring.is_pitap_proxy(proxy):
            return
        url = urlsplit(proxy)
        _, packed_route = wiring.parse_password(url.password or "")
        with suppress(ValueError):
            pi.session.route = Route.unpack(packed_route)
        launch, _ = wiring.parse_user(url.username or "")
        if launch:
            pi.session.launch = launch
            pi.hub.service(Turns).note_launch(launch, pi.id)

    def _model_selected(self, *, is_switch: bool) -> None:
        pi = self._pi
        tiering = pi.hub.service(Tiering)
        before = tiering.for_session(pi.session)
        self._record_route()
        self._learn_price()
        pi.hub.hooks.session_changed.send(pi.session)
        self.expect_traffic()
        models.note_use(pi.hub.paths, pi.session)
        if not is_switch:
            return
        pi.events.send(Event("model_select"))
        after = tiering.for_session(pi.session)
        if after != before and pi.settings.pi.notify_on_model_switch:
            self._announce(after)

    def _record_route(self) -> None:
        session = self._pi.session
        facts = self._pi.facts
        host = hosts.authority_of(facts.base_url or "")
        session.model = facts.model
        session.host = None
        session.login = None
        session.unnamed_gateway = None
        if hosts.is_openai_host(host) or host in self._pi.settings.proxy.gateways:
            session.host = host
            session.login = _login(host, facts)
        elif host and _is_openai_model(facts):
            session.unnamed_gateway = host

    def _gateways_changed(self) -> None:
        session = self._pi.session
        before = session.host
        self._record_route()
        if session.host != before:
            self._model_selected(is_switch=False)

    def _learn_price(self) -> None:
        login = self._pi.session.login
        facts = self._pi.facts
        if login and facts.model and facts.cost:
            lists.learn_from_pi(login, facts.model, facts.cost)

    def _announce(self, decision: Decision) -> None:
        if decision.requested == "standard":
            return
        name = decision.requested.title()
        if decision.inactive:
            self._show(Notice(f"{name} is inactive: {decision.inactive}."))
        else:
            self._show(Notice(f"{name} is active again.", level="info"))

    def _show(self, notice: Notice) -> None:
        if self._pi.tui and notice.session in (None, self._pi.id):
            self._pi.notify(notice.text, notice.level)

    def _is_open_elsewhere(self) -> bool:
        """Whether another pi has the same session open."""
        bridges = self._pi.hub.service(PiSessions)
        return any(other is not self._pi and other.id == self._pi.id for other in bridges)

    def _ended(self) -> None:
        session = self._pi.session
        session.attached = self._is_open_elsewhere()
        if not session.attached:
            session.left_at = time.time()
            session.first_prompt = None
            session.is_compacting = False
        self._pi.hub.hooks.session_changed.send(session)


def _route(facts: Facts) -> tuple[object, ...]:
    return facts.provider, facts.model, facts.base_url, facts.oauth


def _login(host: str, facts: Facts) -> hosts.Login:
    """The kind of login that `hosts.login_of` will find in pi's requests to this host."""
    if host == hosts.CODEX_HOST:
        return "codex"
    if hosts.is_openai_host(host) and facts.oauth:
        return "chatgpt"
    if not hosts.is_openai_host(host) and (facts.provider or "").startswith("openai-codex"):
        return "codex"
    return "api_key"


def _is_openai_model(facts: Facts) -> bool:
    return (facts.provider or "").startswith("openai") or (facts.model or "").startswith("gpt-")
