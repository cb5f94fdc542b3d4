"""Settings for the tools."""

from pitap.core.settings.base import Section


class ToolSettings(Section):
    pass


class ImageSettings(Section):
    pass


class SearchSettings(Section):
    pass


class AskSettings(Section):
    pass


class DecideSettings(Section):
    pass
