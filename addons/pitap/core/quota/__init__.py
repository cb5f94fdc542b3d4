"""What is known of an account's allowance, whichever source it came from. None means unknown."""

from dataclasses import dataclass, field, replace

# Bucket ids. Any other is the service's own limit id.
MAIN = "codex"
IMAGES = "images"
# Stands in an account's place for the rate limits of an API key.
API_KEY = "api_key"
# Two reports of one reset time differ by no more seconds than this.
RESET_JITTER = 60

_LABELS = {18000: "5h", 86400: "daily", 604800: "weekly", 2592000: "monthly", 31536000: "annual"}


def window_label(seconds: int | None) -> str:
    """By length, never by slot: many accounts have a weekly first window and no second."""
    if not seconds:
        return "window"
    for length, label in _LABELS.items():
        if abs(seconds - length) <= length * 0.05:
            return label
    size, unit = next(
        pair for pair in ((86400, "d"), (3600, "h"), (60, "m"), (1, "s")) if not seconds % pair[0]
    )
    return f"{seconds // size}{unit}"


@dataclass(frozen=True, slots=True)
class Window:
    used_percent: float
    seconds: int | None = None
    reset_at: float | None = None

    @property
    def label(self) -> str:
        return window_label(self.seconds)

    @property
    def left_percent(self) -> float:
        return round(max(0.0, 100 - self.used_percent), 6)

    def elapsed_percent(self, now: float) -> float | None:
        if not self.seconds or self.reset_at is None:
            return None
        return min(100.0, max(0.0, 100 - 100 * (self.reset_at - now) / self.seconds))


@dataclass(frozen=True, slots=True)
class Bucket:
    id: str
    # When it was read.
    at: float
    # The shortest first.
    windows: tuple[Window, ...] = ()
    name: str | None = None
    # The service's own word, which beats the percentages. Response headers do not carry it.
    limit_reached: bool | None = None
    # When a limit error said the limit lifts.
    reached_until: float | None = None
    # True when it may lack some of the bucket's windows.
    partial: bool = False

    @property
    def reached(self) -> bool:
        if self.limit_reached is not None:
            return self.limit_reached
        return any(window.used_percent >= 100 for window in self.windows)

    def exhausted(self, window: Window) -> bool:
        """Whether this is a window that stops requests."""
        until = self.reached_until
        named = until is not None and abs((window.reset_at or 0) - until) <= RESET_JITTER
        return self.reached and (window.used_percent >= 100 or named)

    @property
    def reached_elsewhere(self) -> bool:
        """Whether the limit is reached though no known window accounts for it."""
        return self.reached and not any(map(self.exhausted, self.windows))

    def lapsed(self, window: Window, now: float) -> bool:
        """Whether the window has reset since it was read, so that its percentage says nothing."""
        return window.reset_at is not None and self.at < window.reset_at <= now

    def over(self, older: Bucket) -> Bucket:
        lengths = {window.seconds for window in self.windows}
        kept = [
            window
            for window in older.windows
            if self.partial and window.seconds not in lengths and not older.lapsed(window, self.at)
        ]
        return replace(self, windows=by_length([*self.windows, *kept]), name=self.name or older.name)


def by_length(windows: list[Window]) -> tuple[Window, ...]:
    return tuple(sorted(windows, key=lambda window: window.seconds or 0))


@dataclass(frozen=True, slots=True)
class Credits:
    """Purchased credits, which are not reset credits."""

    has_credits: bool
    unlimited: bool
    balance: float | None = None


@dataclass(frozen=True, slots=True)
class SpendLimit:
    """A workspace's cap on one member's credits."""

    reached: bool
    used: float | None = None
    limit: float | None = None
    reset_at: float | None = None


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
    plan: str | None = None
    buckets: dict[str, Bucket] = field(default_factory=dict)
    credits: Credits | None = None
    # Why the main limit is reached, such as `workspace_member_credits_depleted`.
    reached_type: str | None = None
    details: Details | None = None
    rate_limits: tuple[RateLimit, ...] = ()

    @property
    def main(self) -> Bucket | None:
        return self.buckets.get(MAIN)

    @property
    def windows(self) -> tuple[Window, ...]:
        return self.main.windows if self.main else ()

    @property
    def reached(self) -> bool:
        return self.main is not None and self.main.reached

    @property
    def at(self) -> float | None:
        """When the main allowance was last read."""
        source = self.main or self.details
        return source.at if source else None

    def is_fresh(self, now: float, max_age: float) -> bool:
        main = self.main
        if main and any(main.lapsed(window, now) for window in main.windows):
            return False
        return self.at is not None and 0 <= now - self.at < max_age

    def over(self, older: Reading, now: float) -> Reading:
        """This reading, with the older one's values where it has none."""
        buckets = dict(self.buckets)
        for key, old in older.buckets.items():
            new = buckets.get(key)
            if new:
                # A slow answer from the endpoint can arrive after a later frame.
                buckets[key] = old if new.at < old.at <= now else new.over(old)
            elif key == IMAGES or not self.details or old.at > self.details.at:
                # The endpoint lists every bucket but that of images.
                buckets[key] = old
        # A limit error does not repeat the cause that its headers gave.
        tells_cause = self.at and not (self.main and self.main.partial)
        return Reading(
            self.plan or older.plan,
            buckets,
            self.credits or older.credits,
            self.reached_type if tells_cause else self.reached_type or older.reached_type,
            self.details or older.details,
            self.rate_limits or older.rate_limits,
        )
