"""Settings for what Codex does on the wire and pi does not, by provider and model."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict

from pitap.settings.base import ONLY_OFF, Section, setting


def _base_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or set(url) & set("@?#"):
        raise ValueError("give an http or https URL with no credentials, query or fragment")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


class Profile(Section):
    """What is unset is left to the next profile that matches, and in the end to the general setting."""

    websocket: bool | None = setting(None, "As `native.websocket`.")
    prewarm: bool | None = setting(None, "As `native.prewarm`.")
    preload: bool | None = setting(None, "As `native.preload`.")
    hosted_search: bool | None = setting(None, "As `native.hosted_search`.")
    compaction: bool | None = setting(None, "As `native.compaction`.")
    lite: bool | None = setting(None, "As `native.lite`.")
    apply_patch: bool | None = setting(None, "Offer `apply_patch`.")
    view_image: bool | None = setting(None, "Offer `view_image`.")
    search: bool | None = setting(None, "False withholds `openai_websearch`.")
    image: bool | None = setting(None, "False withholds `openai_image`.")


class EndpointRule(Section):
    """What an endpoint allows. An omitted list allows everything, and no list switches anything on."""

    # A misspelt list would allow what it was meant to deny.
    model_config = ConfigDict(extra="forbid")

    provider: str = setting(..., "pi's name for the provider.")
    base_url: Annotated[str, AfterValidator(_base_url)] = setting(..., "The provider's base URL.")
    web_search: list[Literal["hosted", "standalone"]] | None = setting(None, "The searches allowed.")
    image_generation: list[Literal["standalone"]] | None = setting(None, "Empty denies `openai_image`.")
    compaction: list[Literal["responses"]] | None = setting(None, "Empty denies native compaction.")


class NativeSettings(Section):
    """Which of OpenAI's own features are used, and with which models."""

    enabled: bool = setting(
        True, "False turns off all six wire features, whatever the profiles say.", project=ONLY_OFF
    )
    websocket: bool = setting(
        True, "Carry each pi session's turns over one WebSocket, with only their new input."
    )
    prewarm: bool = setting(True, "Open that WebSocket while you type.")
    preload: bool = setting(False, "Send a long session's history while you type. It may be billed.")
    hosted_search: bool = setting(False, "Declare OpenAI's hosted web search on pi's requests.")
    compaction: bool = setting(False, "Keep OpenAI's own checkpoint beside pi's summary when compacting.")
    lite: bool = setting(False, "Rewrite pi's requests as Responses Lite.")
    profiles: dict[str, Profile] = setting(
        {}, "Features and tools by `provider/model` or `model`, where `*` stands for any text."
    )
    endpoints: list[EndpointRule] = setting([], "What each provider's endpoint allows.")
