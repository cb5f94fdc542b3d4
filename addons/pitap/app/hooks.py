"""Every way in which a feature takes part in what pitap does. They are all on `hub.hooks`.

A `Hook` is asked, and its answer counts. A `Signal` only tells, and a listener that fails costs nothing.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pitap.app.draft import Draft
from pitap.app.session import Session
from pitap.app.signals import Alert, Faults, Notice, Signal
from pitap.settings import Settings
from pitap.wire.routes import Route
from pitap.wire.turn import Exchange, Origin

if TYPE_CHECKING:
    from mitmproxy.http import HTTPFlow

    from pitap.app.action import Call
    from pitap.app.live_turn import LiveTurn
    from pitap.app.tools.context import Caller
    from pitap.app.tools.tool import Tool
    from pitap.backend.credentials import Credential
    from pitap.pi.facts import Compaction
    from pitap.pi.line import Piece
    from pitap.pi.session import PiSession
    from pitap.proxy.handshake import Handshake, SocketCarrier


class Hook[**P, T]:
    """The functions to ask at one point, in the order in which they were added."""

    def __init__(self) -> None:
        self._functions: list[Callable[P, T]] = []

    def add(self, function: Callable[P, T]) -> None:
        self._functions.append(function)

    def __iter__(self) -> Iterator[Callable[P, T]]:
        return iter(self._functions)


class Hooks:
    """The hooks and signals of one hub."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults

        # A turn or a tool call meets these in this order.

        self.credential_seen = Signal[[Origin, str, str]](faults)
        """The Authorization header and account id of a request with the Codex login. For memory only."""

        self.prepare = Hook[[Origin], Awaitable[None]]()
        """Fetch what the other hooks will need, since they cannot wait. A failure is only reported."""

        self.tier_hold = Hook[[Origin], str | None]()
        """Give a reason to send no paid tier, not even one that the client set."""

        self.edit = Hook[[Draft], None]()
        """Change a Responses request. Fails open: after any exception the request goes as it came."""

        self.admit = Hook[[Origin], None]()
        """Raise Refused to stop a paid call, readable or not. Fails closed: so does any other exception.

        An admitted call is in `Turns.in_flight` before the next one is asked about.
        """

        self.refused = Signal[[Origin, str]](faults)
        """`admit` has stopped a client's request, with this message."""

        self.turn_started = Signal[[Exchange]](faults)
        """The request is about to go upstream."""

        self.reroute: Hook[[HTTPFlow, LiveTurn], Awaitable[None]] = Hook()
        """Send an edited Responses request some other way than over HTTP, or leave the flow as it is."""

        self.reroute_socket: Hook[[HTTPFlow, Handshake], Awaitable[SocketCarrier | None]] = Hook()
        """Serve a WebSocket of the Responses API in the server's place, or leave the flow as it is."""

        self.response_headers = Signal[[Origin, int, Mapping[str, str]]](faults)
        """The status and headers of any proxied answer from OpenAI, WebSocket handshakes included."""

        self.by_event_type: dict[str, Signal[[Exchange, bytes]]] = {}
        """The signals that `event` has made."""

        self.turn_ended = Signal[[Exchange]](faults)
        """The turn is priced and queued for the ledger. Its id is set once that write has run."""

        # pitap's own calls and tools.

        self.before_own_calls = Hook[[], Awaitable[None]]()
        """Get ready for `own_call_answered`. It runs once, before the first call."""

        self.own_call_answered: Signal[[Credential, Mapping[str, str], Mapping[str, Any]]] = Signal(faults)
        """The headers of an answer to one of pitap's own calls, and its error object if it has one."""

        self.tool_switch: Hook[[Tool[Any, Any], Caller], bool | None] = Hook()
        """Switch a tool on or off for a caller. None leaves it to the next, and in the end to the tool."""

        # Inside pi.

        self.pi_attached: Signal[[PiSession]] = Signal(faults)
        """A pi's facts and terminal are known. It is sent again after each reconnection."""

        self.compact: Hook[[PiSession, Compaction], Awaitable[dict[str, Any] | None]] = Hook()
        """Give pi a CompactionResult. After None or a failure, pi compacts as usual."""

        self.footer: Hook[[PiSession], Iterable[Piece]] = Hook()
        """Add to the footer. It is asked at each drawing, so it only reads memory."""

        self.footer_changed = Signal[[]](faults)
        """A function of `footer` has something new."""

        # At any time.

        self.restrictions = Hook[[Settings], Awaitable[list[str]]]()
        """Say, a line each, what `admit` and `tier_hold` are holding back now."""

        self.session_changed = Signal[[Session]](faults)
        """A session has attached or left, or has another model, account or tier."""

        self.settings_changed = Signal[[]](faults)
        """The user's settings, or those of a project in use, are new."""

        self.traffic_expected = Signal[[str, Route]](faults)
        """A request to this host is likely soon."""

        self.notice = Signal[[Notice]](faults)
        """Something to tell the user."""

        self.alert = Signal[[Alert]](faults)
        """Something to tell the user outside pi. Sending it shows nothing in pi."""

        self.status_line: Hook[[Call], Awaitable[list[str]]] = Hook()
        """Add to `pitap status --line`. It runs at every shell prompt, so it asks no service."""

    def event(self, event_type: str) -> Signal[[Exchange, bytes]]:
        """One type of streamed event, with its JSON. The body of an HTTP error counts as an `error` event."""
        return self.by_event_type.setdefault(event_type, Signal(self._faults))

    async def held_back(self, settings: Settings) -> list[str]:
        """The lines of all `restrictions`."""
        return [line for restrictions in self.restrictions for line in await restrictions(settings)]
