"""Settings for Codex-native behaviour."""

from pitap.core.settings.base import Section


class NativeSettings(Section):
    pass
