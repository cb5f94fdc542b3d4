"""The voice service as one user reaches it: with the Codex login, and told once what it keeps."""

import asyncio

from pitap.app.backend import Backend
from pitap.app.hub import Hub
from pitap.backend.credentials import Credential
from pitap.backend.errors import LoginMissing
from pitap.features.voice import signalling, transcribe
from pitap.features.voice.errors import VoiceError
from pitap.settings.voice import VoiceSettings
from pitap.util.files import write_atomically
from pitap.wire.identity import Identity

RETENTION = "Dictation sends each recording to ChatGPT, which keeps it for 30 days."


class VoiceService:
    """Places calls and transcribes recordings with one user's Codex login."""

    def __init__(
        self,
        hub: Hub,
        settings: VoiceSettings,
        session_id: str | None = None,
        identity: Identity | None = None,
    ) -> None:
        if not settings.enabled:
            raise VoiceError(
                "Voice is turned off by the setting `voice.enabled`. Set it to true to use voice."
            )
        self.settings = settings
        self._backend = hub.service(Backend)
        self._session_id = session_id
        self._session = hub.sessions.get(session_id)
        self._identity = identity or Identity.own()
        self._notice_shown_file = hub.paths.state / "dictation-notice-shown"

    async def login(self) -> Credential:
        """The Codex login that the pi session has now, or without one, that of the caller's shell."""
        credentials = self._backend.credentials
        identity = self._session.caller() if self._session else self._identity
        try:
            return await credentials.of(identity, "codex")
        except LoginMissing as error:
            if await credentials.logins_of(identity) - {"codex"}:
                raise LoginMissing(
                    f"{error} The `openai` login and API keys do not work for voice."
                ) from None
            raise

    async def prepare(self) -> None:
        """Fail for want of a login before any microphone opens."""
        await self.login()
        await self._backend.client()

    async def dial(self, offer: str, instructions: str) -> str:
        """Place a call with an SDP offer. Returns the SDP answer."""
        return await signalling.dial(
            await self._backend.client(),
            await self.login(),
            offer,
            model=self.settings.model,
            voice=self.settings.voice,
            instructions=instructions,
            session_id=self._session_id,
        )

    async def transcribe(self, wav: bytes) -> str:
        return await transcribe.transcribe(await self._backend.client(), await self.login(), wav)

    async def retention_notice(self) -> str | None:
        """The notice, the first time this user dictates."""
        if self._notice_shown_file.exists():
            return None
        await asyncio.to_thread(write_atomically, self._notice_shown_file, b"")
        return RETENTION
