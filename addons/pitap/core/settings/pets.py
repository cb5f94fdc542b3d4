"""Settings for the pet."""

from pitap.core.settings.base import Section


class PetSettings(Section):
    pass
