"""The voice service as one user reaches it: with the Codex login, and told once what it keeps."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.app.own_call import OwnCall
from pitap.backend.credentials import Credential
from pitap.backend.errors import LoginMissing
from pitap.features.voice import signalling, transcribe
from pitap.features.voice.errors import VoiceError
from pitap.settings.voice import VoiceSettings
from pitap.util.files import write_atomically
from pitap.wire.identity import Identity
from pitap.wire.turn import Turn

RETENTION = "Dictation sends each recording to ChatGPT, which keeps it for 30 days."


@dataclass(frozen=True)
class Speaker:
    """Who uses voice: a pi session, or else a shell."""

    folder: Path | None = None
    session_id: str | None = None
    # Chooses the login when there is no session.
    identity: Identity = field(default_factory=Identity.own)


class VoiceService:
    """Places calls and transcribes recordings with one user's Codex login, within their budget."""

    def __init__(self, hub: Hub, settings: VoiceSettings, speaker: Speaker) -> None:
        if not settings.enabled:
            raise VoiceError(
                "Voice is turned off by the setting `voice.enabled`. Set it to true to use voice."
            )
        self.settings = settings
        self._hub = hub
        self._backend = hub.service(Backend)
        self._speaker = speaker
        self._session = hub.sessions.get(speaker.session_id)
        self._notice_shown_file = hub.paths.state / "dictation-notice-shown"

    async def login(self) -> Credential:
        """The Codex login that the pi session has now, or without one, that of the caller's shell."""
        credentials = self._backend.credentials
        identity = self._session.caller() if self._session else self._speaker.identity
        try:
            return await credentials.of(identity, "codex")
        except LoginMissing as error:
            if await credentials.logins_of(identity) - {"codex"}:
                raise LoginMissing(
                    f"{error} The `openai` login and API keys do not work for voice."
                ) from None
            raise

    async def prepare(self) -> None:
        """Fail before any microphone opens, if there is no login or the budget is used up."""
        call = self._new_call("voice_call")
        await call.check(call.origin(signalling.URL, await self.login(), None, "voice_call"))
        await self._backend.client()

    @asynccontextmanager
    async def call(self, offer: str, instructions: str) -> AsyncIterator[str]:
        """Place a call with an SDP offer, and give the SDP answer. Its row in the ledger spans the block."""
        client = await self._backend.client()
        credential = await self.login()
        call = self._new_call("voice_call")
        with call.recording():
            await call.begin(signalling.URL, credential, self.settings.model, "voice_call")
            answer = await signalling.dial(
                client,
                credential,
                offer,
                model=self.settings.model,
                voice=self.settings.voice,
                instructions=instructions,
                session_id=self._speaker.session_id,
            )
            try:
                yield answer
            except asyncio.CancelledError:
                # That is how the user hangs up.
                call.turn.outcome = "completed"
                raise
            except VoiceError as error:
                call.turn.error = type(error).__name__
                raise

    async def transcribe(self, wav: bytes) -> str:
        """The words in a recording."""
        client = await self._backend.client()
        credential = await self.login()
        call = self._new_call("dictation")
        call.turn.request_bytes = len(wav)
        with call.recording():
            await call.begin(transcribe.URL, credential, None, "audio")
            return await transcribe.transcribe(client, credential, wav)

    def _new_call(self, kind: str) -> OwnCall:
        turn = Turn(time.time(), kind=kind, session=self._speaker.session_id, client="cli")
        folder = self._speaker.folder
        if self._session:
            turn.client = "pi"
            folder = self._session.project
        if folder:
            turn.project = str(folder)
        return OwnCall(self._hub, turn)

    async def retention_notice(self) -> str | None:
        """The notice, the first time this user dictates."""
        if self._notice_shown_file.exists():
            return None
        await asyncio.to_thread(write_atomically, self._notice_shown_file, b"")
        return RETENTION
