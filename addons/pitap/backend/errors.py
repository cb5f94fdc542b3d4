"""What can go wrong with pitap's own calls. No message or attribute holds a token.

BackendError
├── LoginError
│   ├── LoginMissing
│   └── LoginExpired
├── Unreachable
├── Interrupted
│   └── TimedOut
├── BadAnswer
├── EdgeBlocked
└── Rejected
    ├── RegionRefused
    └── LimitReached
"""

from collections.abc import Mapping
from typing import Any

from pitap.util.errors import PitapError


class BackendError(PitapError):
    """One of pitap's own calls failed."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        code: str | None = None,
        headers: Mapping[str, str] | None = None,
        error: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        # The service's own name for the error, such as `usage_limit_reached`.
        self.code = code
        self.headers = headers or {}
        # The `error` object of the answer.
        self.error = error or {}


class LoginError(BackendError):
    """There is no login that the call can use."""


class LoginMissing(LoginError):
    """pi has no login of the kind that is needed."""


class LoginExpired(LoginError):
    """pi could not refresh the login, or the service answered 401."""


class Unreachable(BackendError):
    """The request was never sent."""


class Interrupted(BackendError):
    """The request may have been sent, and no whole answer came."""


class TimedOut(Interrupted):
    """The answer took too long."""


class BadAnswer(BackendError):
    """The answer is too large, or not in the promised format."""


class EdgeBlocked(BackendError):
    """Cloudflare answered in the service's place."""


class Rejected(BackendError):
    """The service answered with an error status."""


class RegionRefused(Rejected):
    """The workspace may not be used from here."""


class LimitReached(Rejected):
    """The service answered 429."""
