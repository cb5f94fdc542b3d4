"""Reports on the ledger: `log`, `stats`, `why` and `top`. Needs quota."""
