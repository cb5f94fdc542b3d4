"""Reports on a ledger of 1,000,000 turns: a year of heavy use."""

import random
import time

from bench.harness import Figure, settle
from pitap.features.quota import tables
from pitap.features.quota.model import MAIN, Bucket, Reading, Window
from pitap.store.ledger import Ledger
from pitap.store.tables import turns
from pitap.wire.turn import Turn

YEAR, WEEK = 365 * 86400, 7 * 86400
ACCOUNT = "0123456789abcdef"
DISTINCT = 20_000


def invent(rng, at, number):
    fast, size = rng.random() < 0.3, round(rng.lognormvariate(5.5, 1)) + 1
    ttft, context = rng.lognormvariate(6.5, 0.5), rng.randrange(5000, 200_000)
    duration = ttft + size / (0.09 if fast else 0.06) * rng.lognormvariate(0, 0.2)
    session = number // 60
    return Turn(
        at,
        session=f"01a2d740-006a-7738-a8fe-{session:012x}",
        project=f"/home/dev/src/project-{session % 17}",
        client="pi",
        login="codex",
        account=ACCOUNT,
        host="chatgpt.com",
        transport="websocket",
        model=("gpt-6.1-sol", "gpt-6-astra", "gpt-6-luna")[session % 3],
        effort=rng.choice(["low", "medium", "high"]),
        tier_sent="priority" if fast else None,
        outcome="completed",
        last_event="response.completed",
        input_tokens=context,
        cached_tokens=context - rng.randrange(4000),
        output_tokens=size,
        cost_usd=(context * 0.15 + size * 10) / 1e6 * (1 + fast),
        cost_is_equivalent=True,
        ttft_ms=round(ttft, 1),
        duration_ms=round(duration, 1),
        tokens_per_second=round(size / duration * 1000, 2),
    )


def fill(db, count, now):
    """Invent a stretch of turns, and let SQLite repeat it under other times and sessions."""
    rng, step = random.Random(0), YEAR / count
    for number in range(DISTINCT):
        turns.insert(db, invent(rng, now - YEAR + number * step, number))
    columns = [row["name"] for row in db.execute("PRAGMA table_info(turns)") if row["name"] != "id"]
    shifted = {"started_at": "started_at + :shift", "session": "session || :copy"}
    copy = f"""
        INSERT INTO turns ({", ".join(columns)})
        SELECT {", ".join(shifted.get(name, name) for name in columns)} FROM turns WHERE id <= {DISTINCT}
    """
    db.executemany(copy, [{"shift": n * DISTINCT * step, "copy": n} for n in range(1, count // DISTINCT)])
    # A reading every ten minutes, of a window that ends each week at 90%.
    rows = [
        tables.WindowRow(at, ACCOUNT, MAIN, WEEK, int(at % WEEK / WEEK * 90), at - at % WEEK + WEEK)
        for at in range(int(now - YEAR), int(now), 600)
    ]
    tables.insert(db, rows)
    window = Window(rows[-1].used_percent, WEEK, rows[-1].reset_at)
    tables.save_latest(db, ACCOUNT, now, Reading(buckets={MAIN: Bucket(MAIN, now, (window,))}))
    db.commit()


def run(bench):
    count = bench.scale(1_000_000, 100_000)
    with bench.world() as world:
        Ledger(world.pitap_home / "ledger.db", print).read_now(lambda db: fill(db, count, time.time()))
        world.start()
        assert world.json("log")[-1]["id"] == count
        assert world.json("why")["turn"]["id"] == count
        month = world.json("stats")
        assert month["total"]["turns"] > count * 29 / 365 - 1
        assert month["total"]["quota_percent"] > 300
        settle(world.daemon())
        for arguments, limit in [
            ("log", 200),
            ("why", 200),
            ("stats", 1000),
            ("stats --by session", 1000),
            ("stats --compare tier", 1000),
        ]:
            took = bench.time(lambda words=arguments: world.pitap(*words.split()), bench.scale(5, 3))
            yield Figure(f"pitap {arguments}, {count:,} turns stored", took, "ms", at_most=limit)
