"""The latest quota reading. `status` never asks the service for one."""

import time

from pitap.app.action import Call, Section
from pitap.features.quota.model import Reading
from pitap.features.quota.service import Quota
from pitap.features.quota.wording import summary
from pitap.util.text import format_duration


async def section(call: Call) -> Section:
    """The main allowance, and the side allowances that sessions are using."""
    quota = call.hub.service(Quota)
    await quota.restore()
    account = await quota.account_to_show(call.identity)
    reading = quota.latest(account) or Reading()
    models = [session.model for session in call.hub.sessions if session.account == account]
    lines = _allowance_lines(reading, models, time.time())
    problem = quota.problems.get(account or "")
    if problem:
        lines.append(str(problem))
    main = reading.main
    data = main and {
        "account": account,
        "read_at": main.at,
        "limit_reached": main.reached,
        "windows": main.windows,
    }
    found = Section({"quota": data}, order=40)
    if lines:
        found.rows.append(("Codex quota left", "\n".join(lines)))
    return found


def _allowance_lines(reading: Reading, models: list[str | None], now: float) -> list[str]:
    lines = []
    for bucket in dict.fromkeys(map(reading.allowance, [None, *models])):
        windows = bucket and summary(bucket, now)
        if not bucket or not windows:
            continue
        if bucket.is_side:
            windows = f"{bucket.title}: {windows}"
        lines.append(f"{windows} (read {format_duration(now - reading.read_at(bucket))} ago)")
    return lines
