"""The errors that users see. Each message says what happened and what to do next.

PitapError              exit status 1
├── UsageError          exit status 2
├── SettingsError
├── NeedsConfirmation
├── Uneditable
└── Refused
"""


class PitapError(Exception):
    """A failure whose message is fit to show to the user."""

    exit_code = 1


class UsageError(PitapError):
    """The command or its arguments are wrong."""

    exit_code = 2


class SettingsError(PitapError):
    """A settings file cannot be used."""


class NeedsConfirmation(PitapError):
    """A question for the user. The front end asks it, then calls again."""


class Uneditable(PitapError):
    """A request body that pitap cannot read, and so forwards untouched."""


class Refused(PitapError):
    """A turn that the user's own limits stop.

    The message goes to the client, which retries if it reads like a network or server error.
    """
