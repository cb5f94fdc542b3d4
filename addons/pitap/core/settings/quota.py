"""Settings for quota readings and banked resets."""

from pitap.core.settings.base import Section


class UsageSettings(Section):
    pass


class ResetSettings(Section):
    pass
