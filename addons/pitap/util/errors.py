"""The errors that users see. Each message says what happened and what to do next.

PitapError              exit status 1
├── UsageError          exit status 2
├── SettingsError
├── NeedsConfirmation   the front end asks, then calls again
├── Uneditable          a request body that pitap forwards untouched
└── Refused             a turn that the user's own limits stop
"""


class PitapError(Exception):
    exit_code = 1


class UsageError(PitapError):
    exit_code = 2


class SettingsError(PitapError):
    pass


class NeedsConfirmation(PitapError):
    """The message is the question."""


class Uneditable(PitapError):
    pass


class Refused(PitapError):
    """The message goes to the client, which retries if it reads like a network or server error."""
