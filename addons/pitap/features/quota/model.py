"""What is known of an account's allowances, whichever source it came from. None means unknown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

# Bucket ids. Any other is the service's own limit id.
MAIN = "codex"
IMAGES = "images"
# Stands in an account's place for the rate limits of an API key.
API_KEY = "api_key"
# Two reports of one reset time differ by no more seconds than this.
RESET_JITTER = 60
# The length given to a monthly credit cap: a mean month, which tells it from a window of 30 or 31 days.
CAP_SECONDS = 2_629_746
# How long what only the endpoint tells stays good, unless there is a cap to watch.
DETAILS_SECONDS = 900

_LABELS = {18000: "5h", 86400: "daily", 604800: "weekly", 2592000: "monthly", 31536000: "annual"}
_UNITS = {"d": 86400, "h": 3600, "m": 60}
# Any other plan, a new one included, may have an admin who sets caps.
_PERSONAL_PLANS = re.compile(r"guest|free|go|plus|pro.*")


def window_label(seconds: int | None) -> str:
    """Name a window by its length, never by its slot: many accounts have only a weekly one."""
    if not seconds:
        return "window"
    for length, label in _LABELS.items():
        if abs(seconds - length) <= length * 0.05:
            return label
    for unit, size in _UNITS.items():
        if seconds % size == 0:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def slug(text: str) -> str:
    """The form in which ids, names and models compare: `GPT-5.3-Spark` is `gpt_5_3_spark`."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:60]


@dataclass(frozen=True, slots=True)
class Window:
    """A share of an allowance that is used up over a stretch of time, and then resets."""

    used_percent: float
    seconds: int | None = None
    reset_at: float | None = None

    @property
    def label(self) -> str:
        return window_label(self.seconds)

    @property
    def left_percent(self) -> float:
        return round(max(0.0, 100 - self.used_percent), 6)

    @property
    def is_cap(self) -> bool:
        """Whether this is a workspace's monthly cap on credits, and not a rate limit."""
        return self.seconds == CAP_SECONDS

    def elapsed_percent(self, now: float) -> float | None:
        if not self.seconds or self.reset_at is None:
            return None
        return min(100.0, max(0.0, 100 - 100 * (self.reset_at - now) / self.seconds))


def by_length(windows: Iterable[Window]) -> tuple[Window, ...]:
    return tuple(sorted(windows, key=lambda window: window.seconds or 0))


@dataclass(frozen=True, slots=True)
class Bucket:
    """One allowance: the main one, that of images, or a side allowance such as one model's own."""

    id: str
    # When it was read.
    at: float
    # The shortest first.
    windows: tuple[Window, ...] = ()
    name: str | None = None
    # The service's own word, which beats the percentages. Response headers seldom carry it.
    limit_reached: bool | None = None
    # When a limit error said the limit lifts.
    reached_until: float | None = None
    # True when it may lack some of the bucket's windows.
    partial: bool = False

    @property
    def title(self) -> str:
        if self.id == IMAGES:
            return "Images"
        return self.name or self.id

    @property
    def is_side(self) -> bool:
        return self.id not in (MAIN, IMAGES)

    @property
    def aliases(self) -> set[str]:
        """What the sources may call it. The endpoint goes by its id, and frames by its name."""
        return {self.id.removeprefix("codex_"), slug(self.name or "")} - {""}

    @property
    def rate_windows(self) -> tuple[Window, ...]:
        """The windows without the credit cap."""
        return tuple(window for window in self.windows if not window.is_cap)

    @property
    def reached(self) -> bool:
        if self.limit_reached is not None:
            return self.limit_reached
        return any(window.used_percent >= 100 for window in self.windows)

    def exhausted(self, window: Window) -> bool:
        """Whether this is a window that stops requests."""
        if not self.reached:
            return False
        if window.used_percent >= 100:
            return True
        if self.reached_until is None or window.reset_at is None:
            return False
        return abs(window.reset_at - self.reached_until) <= RESET_JITTER

    @property
    def reached_elsewhere(self) -> bool:
        """Whether the limit is reached though no known window accounts for it."""
        return self.reached and not any(map(self.exhausted, self.windows))

    @property
    def lifts_at(self) -> float | None:
        """When requests are allowed again, if the limit is reached and that is known."""
        moments = [window.reset_at for window in self.windows if self.exhausted(window)]
        return max(filter(None, [*moments, self.reached_until]), default=None)

    @property
    def limit_name(self) -> str:
        """What to call the limit that is reached, such as `5h` or `Spark weekly`."""
        labels = [window.label for window in self.windows if self.exhausted(window)]
        return self.name_for(labels[-1] if labels else "usage")

    @property
    def reset_times(self) -> list[float]:
        """The known moments at which a window turns over, or the limit lifts."""
        return list(filter(None, [self.reached_until, *(window.reset_at for window in self.windows)]))

    def name_for(self, label: str) -> str:
        """A window's label, with the title of a side allowance before it."""
        if self.is_side:
            return f"{self.title} {label}"
        return label

    def lapsed(self, window: Window, now: float) -> bool:
        """Whether the window has reset since it was read, so that its percentage says nothing."""
        return window.reset_at is not None and self.at < window.reset_at <= now


@dataclass(frozen=True, slots=True)
class Credits:
    """Purchased credits, which are not reset credits."""

    has_credits: bool
    unlimited: bool
    balance: float | None = None

    @property
    def can_pay(self) -> bool:
        return self.has_credits or self.unlimited


@dataclass(frozen=True, slots=True)
class SpendLimit:
    """A workspace's monthly cap on one member's credits."""

    reached: bool
    used: float | None = None
    limit: float | None = None
    reset_at: float | None = None
    used_percent: float | None = None

    @property
    def window(self) -> Window | None:
        """The cap as a gauge, if its used share is known."""
        if self.reached:
            return Window(100, CAP_SECONDS, self.reset_at)
        if self.used_percent is None:
            return None
        return Window(self.used_percent, CAP_SECONDS, self.reset_at)


@dataclass(frozen=True, slots=True)
class RateLimit:
    """An API key's short-term throughput."""

    name: str
    at: float
    limit: int | None = None
    remaining: int | None = None
    reset_at: float | None = None


@dataclass(frozen=True, slots=True)
class Details:
    """What only the usage endpoint tells."""

    at: float
    masked_email: str | None = None
    spend_limit: SpendLimit | None = None
    reset_credits: int | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """An account's allowances, as one source told them or as merged from several."""

    plan: str | None = None
    buckets: dict[str, Bucket] = field(default_factory=dict)
    credits: Credits | None = None
    # Why the main limit is reached, such as `workspace_member_credits_depleted`.
    reached_type: str | None = None
    details: Details | None = None
    rate_limits: tuple[RateLimit, ...] = ()
    # The id of the bucket that the service named for one answer. A merged reading has none.
    metered_by: str | None = None
    # The id of the bucket that the service last named for each model.
    models: dict[str, str] = field(default_factory=dict)

    @property
    def main(self) -> Bucket | None:
        return self.buckets.get(MAIN)

    @property
    def windows(self) -> tuple[Window, ...]:
        """The main allowance's windows, a monthly credit cap among them."""
        return self.main.windows if self.main else ()

    @property
    def reached(self) -> bool:
        return self.main is not None and self.main.reached

    @property
    def spend_limit(self) -> SpendLimit | None:
        return self.details.spend_limit if self.details else None

    @property
    def masked_email(self) -> str | None:
        return self.details.masked_email if self.details else None

    @property
    def is_workspace(self) -> bool:
        return self.plan is not None and not _PERSONAL_PLANS.fullmatch(self.plan.lower())

    @property
    def at(self) -> float | None:
        """When the main allowance was last read."""
        source = self.main or self.details
        return source.at if source else None

    def draws_on_credits(self, bucket: Bucket) -> bool:
        """Whether a turn that this bucket meters would be paid with purchased credits."""
        # A refusal shows that the credits do not pay for it.
        if self.credits is None or not self.credits.can_pay or bucket.reached_until is not None:
            return False
        if self.reached_type not in (None, "rate_limit_reached"):
            return False
        return any(window.used_percent >= 100 for window in bucket.rate_windows)

    def read_at(self, bucket: Bucket) -> float:
        """When the oldest figure in a bucket was read. A credit cap can be older than the other windows."""
        if self.details and any(window.is_cap for window in bucket.windows):
            return min(bucket.at, self.details.at)
        return bucket.at

    def allowance(self, model: str | None) -> Bucket | None:
        """The bucket that meters a turn on a model: its side allowance, or else the main one."""
        if not model:
            return self.main
        if self.models.get(model) in self.buckets:
            return self.buckets[self.models[model]]
        return self.side({slug(model)}) or self.main

    def side(self, aliases: set[str]) -> Bucket | None:
        """The side allowance that goes by one of these names."""
        for bucket in self.buckets.values():
            if bucket.is_side and bucket.aliases & aliases:
                return bucket
        return None

    def is_fresh(self, now: float, max_age: float) -> bool:
        if self.main and any(self.main.lapsed(window, now) for window in self.windows):
            return False
        if self.cap_is_stale(now, max_age):
            return False
        return self.at is not None and 0 <= now - self.at < max_age

    def cap_is_stale(self, now: float, max_age: float) -> bool:
        """Whether a credit cap, or the lack of one, needs reading. Traffic never reports it."""
        if not self.spend_limit and not self.is_workspace:
            return False
        if self.details is None:
            return True
        if not self.spend_limit:
            max_age = max(max_age, DETAILS_SECONDS)
        return not 0 <= now - self.details.at < max_age

    def with_cap_as_window(self) -> Reading:
        """This reading, with the credit cap of its details among the main windows, and no other cap."""
        cap = self.spend_limit.window if self.spend_limit else None
        if self.details is None or not (cap or self.main):
            return self
        main = self.main or Bucket(MAIN, self.details.at)
        windows = list(main.rate_windows)
        if cap and not self.details.at < (cap.reset_at or 0) <= main.at:
            windows.append(cap)
        main = replace(main, windows=by_length(windows))
        if self.spend_limit and self.spend_limit.reached and main.at <= self.details.at:
            main = replace(main, limit_reached=True)
        return replace(self, buckets={**self.buckets, MAIN: main})
