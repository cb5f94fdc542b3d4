"""Settings for what pitap does inside pi."""

from pitap.core.settings.base import Section


class PiSettings(Section):
    pass


class FooterSettings(Section):
    pass
