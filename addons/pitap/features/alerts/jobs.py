"""Connects the warnings to what they watch, and the alerts to their delivery."""

from pitap.app.hub import Hub
from pitap.features.alerts.cache import CacheWarnings
from pitap.features.alerts.delivery import Delivery
from pitap.features.alerts.expiry import ExpiryWarnings
from pitap.features.alerts.quota import QuotaWarnings
from pitap.features.quota.forecasts import Forecasts
from pitap.features.quota.service import Quota
from pitap.features.resets.service import Resets

_EXPIRY_STEP_SECONDS = 60


def start(hub: Hub) -> None:
    hooks = hub.hooks
    hooks.alert.connect(hub.service(Delivery).send)
    hooks.pi_attached.connect(lambda pi: pi.part(CacheWarnings))

    quota_warnings = QuotaWarnings(hub)
    hooks.turn_ended.connect(quota_warnings.check_turn)
    for changed in (hub.service(Quota).changed, hub.service(Forecasts).changed):
        changed.connect(lambda account: quota_warnings.check_sessions())
    hooks.session_changed.connect(lambda session: quota_warnings.check_sessions())

    check_expiry = hub.every(_EXPIRY_STEP_SECONDS, ExpiryWarnings(hub).step, "alerts")
    hooks.session_changed.connect(lambda session: check_expiry())
    hub.service(Quota).polled.connect(check_expiry)
    hub.service(Resets).listed.connect(check_expiry)
