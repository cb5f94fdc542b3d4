"""The forecasts are part of quota."""

from pitap.app.quota.forecasts import Forecasts

__all__ = ["Forecasts"]
