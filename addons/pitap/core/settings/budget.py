"""Settings for spending limits."""

from pitap.core.settings.base import Section


class BudgetSettings(Section):
    pass
