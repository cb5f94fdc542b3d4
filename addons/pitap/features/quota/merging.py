"""Joins a new reading to what was known: which allowance it speaks of, and what it leaves standing."""

from dataclasses import replace

from pitap.features.quota.model import IMAGES, MAIN, RESET_JITTER, Bucket, Reading, by_length

_REMEMBERED_MODELS = 100


def attribute(new: Reading, known: Reading, model: str | None = None) -> Reading:
    """File a new reading's buckets under the ids by which they are known.

    `model` is that of the turn which brought the reading.
    """
    ids = {key: _known_id(bucket, known) for key, bucket in new.buckets.items()}
    reached_type = new.reached_type
    if side := _unnamed_side(new, known, model):
        ids[MAIN] = side.id
        reached_type = None
    buckets = {ids[key]: replace(bucket, id=ids[key]) for key, bucket in new.buckets.items()}
    models = {}
    if model and new.metered_by in ids and new.metered_by != IMAGES:
        models[model] = ids[new.metered_by]
    return replace(new, buckets=buckets, reached_type=reached_type, models=models)


def _known_id(bucket: Bucket, known: Reading) -> str:
    if not bucket.is_side or bucket.id in known.buckets:
        return bucket.id
    same = known.side(bucket.aliases)
    # An id made from a name gives way to the service's own.
    if same and not (len(same.aliases) == 1 and len(bucket.aliases) > 1):
        return same.id
    return bucket.id


def _unnamed_side(new: Reading, known: Reading, model: str | None) -> Bucket | None:
    """The model's side allowance, if that is what an answer reports without naming a bucket."""
    side = known.allowance(model)
    if new.metered_by or not new.main or not side or not side.is_side:
        return None
    if new.side(side.aliases):
        # The answer lists that one separately.
        return None
    if known.main and _resets_alike(new.main, known.main) and not _resets_alike(new.main, side):
        return None
    return side


def _resets_alike(new: Bucket, old: Bucket) -> bool:
    """Whether the longest windows of two buckets end at the same time."""
    if not new.rate_windows or not old.rate_windows:
        return False
    new_end = new.rate_windows[-1].reset_at
    old_end = old.rate_windows[-1].reset_at
    return new_end is not None and old_end is not None and abs(new_end - old_end) <= RESET_JITTER


def merge(new: Reading, known: Reading, now: float) -> Reading:
    """The new reading, with the known values where it has none."""
    buckets = dict(new.buckets)
    for key, old in known.buckets.items():
        if key in buckets:
            buckets[key] = _merge_bucket(buckets[key], old, now)
        elif _outlives(old, new):
            buckets[key] = old
    reached_type = new.reached_type
    # A limit error does not repeat the cause that its headers gave.
    if new.at is None or (new.main and new.main.partial):
        reached_type = reached_type or known.reached_type
    models = list((known.models | new.models).items())
    merged = Reading(
        plan=new.plan or known.plan,
        buckets=buckets,
        credits=new.credits or known.credits,
        reached_type=reached_type,
        details=new.details or known.details,
        rate_limits=new.rate_limits or known.rate_limits,
        models=dict(models[-_REMEMBERED_MODELS:]),
    )
    return merged.with_cap_as_window()


def combine(own: Reading, stored: Reading, now: float) -> Reading:
    """Merge two processes' readings of one account. Either may be the newer."""
    if stored.details and (own.details is None or own.details.at < stored.details.at <= now):
        return merge(stored, own, now)
    return merge(own, stored, now)


def _outlives(old: Bucket, new: Reading) -> bool:
    """Whether to keep a bucket that the new reading lacks."""
    if old.is_side and new.side(old.aliases):
        return False
    # The endpoint lists every bucket but that of images.
    return old.id == IMAGES or new.details is None or old.at > new.details.at


def _merge_bucket(new: Bucket, old: Bucket, now: float) -> Bucket:
    if new.at < old.at <= now:
        # A slow answer from the endpoint can arrive after a later frame.
        return replace(old, name=old.name or new.name)
    windows = list(new.windows)
    if new.partial:
        lengths = {window.seconds for window in windows}
        windows += [
            window
            for window in old.windows
            if window.seconds not in lengths and not old.lapsed(window, new.at)
        ]
    return replace(new, windows=by_length(windows), name=new.name or old.name)
