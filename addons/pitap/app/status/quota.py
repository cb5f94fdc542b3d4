"""The latest quota reading. `status` never asks the service for one."""

import time

from pitap.app.action import Call, Section
from pitap.app.quota import Quota
from pitap.core.quota.wording import compact
from pitap.core.text import format_duration


async def section(call: Call) -> Section:
    quota, now = call.hub.service(Quota), time.time()
    await quota.restore()
    account = (call.session and call.session.account) or quota.default_account()
    reading, problem = quota.latest(account), quota.problems.get(account or "")
    main = reading.main if reading else None
    lines = [str(problem)] if problem else []
    if main and (parts := compact(main, now)):
        windows = " · ".join(text for text, _ in parts)
        lines.insert(0, f"{windows} (read {format_duration(now - main.at)} ago)")
    data = main and {
        "account": account,
        "read_at": main.at,
        "limit_reached": main.reached,
        "windows": main.windows,
    }
    return Section({"quota": data}, [("Codex quota left", "\n".join(lines))] if lines else [], order=40)
