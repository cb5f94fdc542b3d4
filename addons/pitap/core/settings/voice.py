"""Settings for live voice and dictation."""

from pitap.core.settings.base import Section


class VoiceSettings(Section):
    pass
