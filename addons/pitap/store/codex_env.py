"""Codex CLI's `.env` file, whose variables override those that pitap gives it."""

from pitap.store.paths import codex_home
from pitap.wire import wiring

FIX = "Move that line to your shell's profile. pitap then takes the same way out."


def bypass() -> str | None:
    """Say how the file leads Codex CLI around pitap, if it does."""
    path = codex_home() / ".env"
    if not path.is_file():
        return None
    import dotenv

    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            variables = dotenv.dotenv_values(stream=file, interpolate=False)
    except OSError:
        # Codex CLI cannot read it either.
        return None
    for name, value in variables.items():
        if value is not None and _leads_around(name, value):
            return f"{path} sets {name}, so Codex CLI bypasses pitap: no tier, no ledger and no budget"
    return None


def _leads_around(name: str, value: str) -> bool:
    if name in ("HTTPS_PROXY", "https_proxy"):
        return not wiring.is_pitap_proxy(value)
    return any(map(wiring.exempts_openai, wiring.no_proxy_entries({name: value})))
