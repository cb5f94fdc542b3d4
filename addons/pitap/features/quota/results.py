"""What the actions on quota give, and so what `pitap usage --json` prints. Times are epoch seconds."""

from msgspec import UNSET, Struct, UnsetType

from pitap.features.quota.forecast import Forecast
from pitap.features.quota.model import Credits, RateLimit, SpendLimit, Window
from pitap.features.quota.service import BankedResets


class WindowUsage(Struct):
    """How much of one quota window is used, and when it resets."""

    label: str
    used_percent: float
    seconds: int | None
    reset_at: float | None
    left_percent: float
    # Whether it has reset since it was read.
    lapsed: bool
    forecast: Forecast | None


class BucketUsage(Struct):
    """One allowance, with its windows."""

    id: str
    name: str | None
    read_at: float
    limit_reached: bool
    windows: list[WindowUsage]


class AccountUsage[W](Struct):
    """An account's main allowance."""

    account: str | None
    email: str | None
    plan: str | None
    read_at: float | None
    age_seconds: float | None
    limit_reached: bool | None
    windows: list[W]


class Check(Struct):
    """The verdict of `--check`."""

    percent: float
    passed: bool
    reason: str | None


class Usage(AccountUsage[WindowUsage]):
    """The caller's account in full, with what is known of API keys and of other accounts."""

    reached_type: str | None
    images: BucketUsage | None
    buckets: list[BucketUsage]
    credits: Credits | None
    spend_limit: SpendLimit | None
    reset_credits: BankedResets
    api_key_limits: tuple[RateLimit, ...]
    other_accounts: list[AccountUsage[Window]]
    error: str | None
    check: Check | UnsetType = UNSET


class Readiness(Struct):
    """One step of `pitap usage --wait`."""

    # None once there is nothing to wait for.
    obstacle: str | None
    ask_again_in: float
    longest_wait_seconds: float
