"""Recognises the service's explicit "unsupported", as opposed to every other way for a request to fail."""

import re
from dataclasses import dataclass
from typing import Any

from pitap.util.fields import member, parse_object, text

# None and 200 are errors inside a stream.
_STATUSES = (None, 200, 400, 404, 422, 501)
_UNSUPPORTED = re.compile(
    r"unsupported|not[ _](?:\w+ )?(?:supported|implemented)|not support|unknown[ _]tool"
)
_OTHER_CAUSES = re.compile(r"auth|api_key|rate_limit|quota|usage_limit|server_error")
# A name that goes on with `.` or `[` is one of the feature's parameters, not the feature.
_NAMES = {
    "hosted_search": r"web[_ ]search(?:_preview)?",
    "compaction": r"compaction(?:_trigger)?|remote_compaction_v2",
    "lite": r"lite|responses_lite",
}
_PATTERNS = {feature: re.compile(rf"\b(?:{name})\b(?!\.\w|\[)") for feature, name in _NAMES.items()}
_TIER_REJECTED = re.compile(
    r"(?:unsupported|invalid|unknown)\b.{0,20}service[_ ]tier"
    r"|service[_ ]tier.{0,40}not (?:supported|allowed|available)"
)
_PARAMETER_OF_TOOL = re.compile(r"tools(?:\[\d+\]|\.\d+)\.(?!type$)|web_search(?:_preview)?\.|include")


@dataclass(frozen=True)
class Failure:
    """An error as the service states it."""

    status: int | None
    code: str
    param: str
    message: str

    @classmethod
    def read(cls, data: bytes, status: int | None = None) -> Failure:
        """From an HTTP error's body, an `error` event or a `response.failed` event."""
        document = parse_object(data)
        error: dict[str, Any] = member(member(document, "response"), "error") or member(document, "error")
        error = error or member(document, "detail") or document
        own = document.get("status", document.get("status_code"))
        return cls(
            own if isinstance(own, int) else status,
            text(error.get("code")) or text(error.get("type")) or "",
            text(error.get("param")) or "",
            (text(error.get("message")) or text(document.get("detail")) or "")[:2000],
        )

    def rejects(self, feature: str) -> bool:
        """Whether the service says that it does not support a native feature."""
        code = self.code.lower()
        param = self.param.lower()
        message = self.message.lower()
        return bool(
            self.status in _STATUSES
            and not _OTHER_CAUSES.search(code)
            and _UNSUPPORTED.search(f"{code} {message}")
            and not _PARAMETER_OF_TOOL.match(param)
            and _PATTERNS[feature].search(f"{param} {message}")
        )

    @property
    def rejects_tier(self) -> bool:
        """Whether the request's `service_tier` is not allowed, as opposed to having no room just now."""
        if self.status not in (None, 200, 400) or _OTHER_CAUSES.search(self.code.lower()):
            return False
        if self.param:
            return self.param == "service_tier"
        return _TIER_REJECTED.search(self.message.lower()) is not None

    @property
    def is_about_checkpoint(self) -> bool:
        """Whether the service could not read an encrypted item, as after a change of organisation."""
        said = f"{self.code} {self.message}".lower()
        return self.status in _STATUSES and bool(re.search(r"encrypted[_ ]content|\bcompaction\b", said))
