from pitap.settings import parsing
from pitap.util.errors import SettingsError


def parse(text, source):
    """The settings of a text that must have no mistake."""
    parsed = parsing.parse(text, source)
    if parsed.problems:
        raise SettingsError(parsed.problems[0].message)
    return parsed.settings
