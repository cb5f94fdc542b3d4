"""Keeps the hub's record of a session in step with the pi that is attached for it."""

from urllib.parse import urlsplit

from pitap.app.importing import Clashes
from pitap.app.signals import Notice
from pitap.app.tiering import Tiering
from pitap.app.turns import Turns
from pitap.core import wire, wiring
from pitap.pi import models
from pitap.pi.attached import Attached, Bridges
from pitap.pi.facts import Event, Facts
from pitap.store.extensions import loaded_among


class Presence:
    def __init__(self, pi: Attached) -> None:
        self._pi = pi
        session, hub = pi.session, pi.hub
        session.client, session.project, session.attached = "pi", pi.folder, True
        if pi.start.fast and pi.start.reason not in ("reload", "reconnect"):
            session.tier, session.tier_until = "fast", None
        proxy = pi.environment.get("https_proxy", pi.environment.get("HTTPS_PROXY", ""))
        if wiring.is_pitap_proxy(proxy) and (launch := wiring.parse_user(urlsplit(proxy).username or "")[0]):
            hub.service(Turns).note_launch(launch, pi.id)
        clashes = hub.service(Clashes).by_pi[pi] = loaded_among(pi.start.extensions)
        if pi.start.reason in ("startup", "reload"):
            for each in clashes:
                self._show(Notice(each.warning))
        pi.listen(hub.signals.notice, self._show)
        pi.ended.connect(self._ended)

    def update(self, facts: Facts) -> None:
        pi, session = self._pi, self._pi.session
        before, pi.facts = pi.facts, facts
        if _route(before) != _route(facts):
            tiering = pi.hub.service(Tiering)
            was = tiering.for_session(session)
            host = urlsplit(facts.base_url or "").hostname or ""
            session.model, session.host, session.login = facts.model, None, None
            if wire.is_openai_host(host):
                session.host = host
                session.login = (
                    "codex" if host == wire.CODEX_HOST else "chatgpt" if facts.oauth else "api_key"
                )
            pi.hub.signals.session_changed.send(session)
            self.expect_traffic()
            models.note_use(pi.hub.paths, session)
            if before.model:
                pi.events.send(Event("model_select"))
                now = tiering.for_session(session)
                if now != was and now.requested != "standard" and pi.settings.pi.notify_on_model_switch:
                    self._tell_of(now.requested.title(), now.inactive)
        pi.changed.send()

    def expect_traffic(self) -> None:
        if self._pi.session.host:
            self._pi.hub.signals.traffic_expected.send(self._pi.session.host)

    def leave(self, reason: str) -> None:
        """A session's own tier ends with it, so that resuming it next week is not Ultrafast by surprise."""
        if reason != "reload" and self._is_last():
            self._pi.session.tier = self._pi.session.tier_until = None

    def _tell_of(self, tier: str, inactive: str | None) -> None:
        if inactive:
            self._show(Notice(f"{tier} is inactive: {inactive}."))
        else:
            self._show(Notice(f"{tier} is active again.", level="info"))

    def _show(self, notice: Notice) -> None:
        if self._pi.tui and notice.session in (None, self._pi.id):
            self._pi.notify(notice.text, notice.level)

    def _is_last(self) -> bool:
        """One session can be open in two pis."""
        return all(other is self._pi or other.id != self._pi.id for other in self._pi.hub.service(Bridges))

    def _ended(self) -> None:
        del self._pi.hub.service(Clashes).by_pi[self._pi]
        self._pi.session.attached = not self._is_last()
        self._pi.hub.signals.session_changed.send(self._pi.session)


def _route(facts: Facts) -> tuple[object, ...]:
    return facts.provider, facts.model, facts.base_url, facts.oauth
