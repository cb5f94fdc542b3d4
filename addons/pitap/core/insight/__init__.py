"""What the ledger can tell: totals, quota shares, forecasts, diagnoses and limits."""
