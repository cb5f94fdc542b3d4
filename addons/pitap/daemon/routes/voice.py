"""Voice for the CLI: `/voice/face` is the terminal panel's WebSocket; the others act on whatever is on."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import tornado.websocket

from pitap.app.hub import Hub
from pitap.core.errors import PitapError, UsageError
from pitap.daemon.api import Endpoint, Guarded
from pitap.pi.attached import Bridges

if TYPE_CHECKING:
    from pitap.voice.controller import Sitting, Voice
    from pitap.voice.state import News


class Begin(msgspec.Struct, tag=True):
    mode: Literal["call", "dictation"]
    folder: str
    session: str | None = None
    # Settings for this once.
    overrides: dict[str, str] = {}


class Press(msgspec.Struct, tag=True):
    pass


class Stop(msgspec.Struct, tag=True):
    pass


async def _controller(hub: Hub) -> Voice:
    await hub.load("pitap.pi.voice")
    from pitap.voice.controller import Voice

    return hub.service(Voice)


class Control(Endpoint):
    async def post(self, verb: str) -> None:
        voice = await _controller(self.hub)
        from pitap.pi.voice import label

        if verb == "off":
            self.reply({"was_on": await voice.stop()})
        elif verb == "mute":
            self.reply({"muted": voice.toggle_mute()})
        else:
            sessions = [
                {"id": pi.id, "label": label(pi), "folder": pi.folder}
                for pi in self.hub.service(Bridges)
                # A pi that runs one prompt and exits is no partner for a call.
                if pi.start.mode in ("tui", "rpc")
            ]
            self.reply({"state": voice.current and voice.current.state, "sessions": sessions})


class Face(Guarded, tornado.websocket.WebSocketHandler):
    """Voice ends when this socket does, so a killed or suspended panel leaves no microphone open."""

    _sitting: Sitting | None = None

    @property
    def ping_interval(self) -> float:
        return 20

    async def on_message(self, message: str | bytes) -> None:
        voice = await _controller(self.hub)
        from pitap.voice.state import Ended

        try:
            match msgspec.json.decode(message, type=Begin | Press | Stop):
                case Begin() as begin if not self._sitting and self.ws_connection:
                    self._sitting = self._begin(voice, begin)
                case Press() if self._sitting:
                    self._sitting.press()
                case Stop() if self._sitting:
                    self._sitting.stop()
        except (PitapError, msgspec.DecodeError) as error:
            self._tell(Ended(str(error), failed=True))
            self.close()

    def on_close(self) -> None:
        if self._sitting:
            self._sitting.stop()

    def _begin(self, voice: Voice, begin: Begin) -> Sitting:
        from pitap.pi.voice import start

        settings = self.hub.settings.get(Path(begin.folder)).voice
        settings = settings.overridden(begin.overrides)
        if begin.session is None:
            return voice.start(settings, begin.mode, [self._tell], None)
        if pi := self.hub.service(Bridges).get(begin.session):
            return start(pi, settings, begin.mode, self._tell)
        raise UsageError("That pi session has ended. `pitap voice status` lists the others.")

    def _tell(self, news: News) -> None:
        # The panel may go at any moment, and `on_close` deals with that.
        with contextlib.suppress(tornado.websocket.WebSocketClosedError):
            sending = self.write_message(msgspec.json.encode(news))
            sending.add_done_callback(lambda sent: sent.cancelled() or sent.exception())


ROUTES: list[tuple[str, Any]] = [(r"/voice/(status|off|mute)", Control), (r"/voice/face", Face)]
