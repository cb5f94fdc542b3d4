"""Voice for the CLI: `/voice/face` is the terminal panel's WebSocket; the others act on whatever is on."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import tornado.websocket

from pitap.app.hub import Hub
from pitap.daemon.api import Endpoint, Guarded
from pitap.pi.session import PiSessions
from pitap.util.errors import PitapError, UsageError
from pitap.wire.identity import Identity

if TYPE_CHECKING:
    from pitap.features.voice.controller import VoiceController, VoiceSession
    from pitap.features.voice.state import VoiceEvent


class Begin(msgspec.Struct, tag=True):
    """The panel's first message, which starts a session."""

    mode: Literal["call", "dictation"]
    folder: str
    session: str | None = None
    # The variables of the panel's shell, which choose the login when there is no session.
    environ: dict[str, str] = {}
    # Settings for this once.
    overrides: dict[str, str] = {}


class Press(msgspec.Struct, tag=True):
    """The user pressed the voice key."""


class Stop(msgspec.Struct, tag=True):
    """The user ended the session."""


async def _controller(hub: Hub) -> VoiceController:
    await hub.load("pitap.features.voice.in_pi")
    from pitap.features.voice.controller import VoiceController

    return hub.service(VoiceController)


class VoiceControl(Endpoint):
    """Ends, mutes or describes the current voice session."""

    async def post(self, verb: str) -> None:
        voice = await _controller(self.hub)
        from pitap.features.voice.in_pi import label

        if verb == "off":
            self.reply({"was_on": await voice.stop()})
        elif verb == "mute":
            self.reply({"muted": voice.toggle_mute()})
        else:
            sessions = [
                {"id": pi.id, "label": label(pi), "folder": pi.folder}
                for pi in self.hub.service(PiSessions)
                # A pi that runs one prompt and exits is no partner for a call.
                if pi.start.mode in ("tui", "rpc")
            ]
            self.reply({"state": voice.current and voice.current.state, "sessions": sessions})


class PanelSocket(Guarded, tornado.websocket.WebSocketHandler):
    """The terminal panel's WebSocket.

    Voice ends when this socket does, so a killed or suspended panel leaves no microphone open.
    """

    _session: VoiceSession | None = None

    @property
    def ping_interval(self) -> float:
        return 20

    async def on_message(self, message: str | bytes) -> None:
        voice = await _controller(self.hub)
        from pitap.features.voice.state import Ended

        try:
            match msgspec.json.decode(message, type=Begin | Press | Stop):
                case Begin() as begin if not self._session and self.ws_connection:
                    self._session = self._begin(voice, begin)
                case Press() if self._session:
                    self._session.press()
                case Stop() if self._session:
                    self._session.stop()
        except (PitapError, msgspec.DecodeError) as error:
            self._send_event(Ended(str(error), failed=True))
            self.close()

    def on_close(self) -> None:
        if self._session:
            self._session.stop()

    def _begin(self, voice: VoiceController, begin: Begin) -> VoiceSession:
        from pitap.features.voice.in_pi import start
        from pitap.features.voice.service import Speaker

        settings = self.hub.settings.get(Path(begin.folder)).voice
        settings = settings.overridden(begin.overrides)
        if begin.session is None:
            identity = Identity.of(begin.environ) if begin.environ else Identity.own()
            shell = Speaker(Path(begin.folder), identity=identity)
            return voice.start(settings, begin.mode, [self._send_event], None, shell)
        pi = self.hub.service(PiSessions).get(begin.session)
        if pi is None:
            raise UsageError("That pi session has ended. `pitap voice status` lists the others.")
        return start(pi, settings, begin.mode, self._send_event)

    def _send_event(self, event: VoiceEvent) -> None:
        # The panel may go at any moment, and `on_close` deals with that.
        with contextlib.suppress(tornado.websocket.WebSocketClosedError):
            sending = self.write_message(msgspec.json.encode(event))
            sending.add_done_callback(lambda sent: sent.cancelled() or sent.exception())


ROUTES: list[tuple[str, Any]] = [(r"/voice/(status|off|mute)", VoiceControl), (r"/voice/face", PanelSocket)]
