"""What can go wrong with pitap's own calls. No message or attribute holds a token.

BackendError
├── LoginError
│   ├── LoginMissing
│   └── LoginExpired     pi could not refresh it, or the service answered 401
├── Unreachable          the request was never sent
├── Interrupted          it may have been sent, and no whole answer came
│   └── TimedOut
├── BadAnswer            too large, or not in the promised format
├── EdgeBlocked          Cloudflare answered in the service's place
└── Rejected             any other error status
    ├── RegionRefused    the workspace may not be used from here
    └── LimitReached     429
"""

from collections.abc import Mapping
from typing import Any

from pitap.util.errors import PitapError


class BackendError(PitapError):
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
    pass


class LoginMissing(LoginError):
    pass


class LoginExpired(LoginError):
    pass


class Unreachable(BackendError):
    pass


class Interrupted(BackendError):
    pass


class TimedOut(Interrupted):
    pass


class BadAnswer(BackendError):
    pass


class EdgeBlocked(BackendError):
    pass


class Rejected(BackendError):
    pass


class RegionRefused(Rejected):
    pass


class LimitReached(Rejected):
    pass
