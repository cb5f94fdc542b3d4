"""Takes quota readings from pitap's own calls, with or without a daemon."""

from collections.abc import Mapping
from typing import Any

from pitap.app.hub import Hub
from pitap.backend.credentials import Credential
from pitap.features.quota.service import Quota


def register(hub: Hub) -> None:
    quota = hub.service(Quota)

    def observe(credential: Credential, headers: Mapping[str, str], error: Mapping[str, Any]) -> None:
        quota.observe(credential.login, credential.account, headers, error)

    # A reading from a call is merged into the stored one, so that has to be there first.
    hub.hooks.before_own_calls.add(quota.restore)
    hub.hooks.own_call_answered.connect(observe)
