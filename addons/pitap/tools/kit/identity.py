"""Whose account a tool's call uses."""

from pitap.core.identity import Identity
from pitap.tools.kit.context import Caller


def identity_of(caller: Caller) -> Identity:
    """That of the caller's pi session, or else that of its shell."""
    if caller.session:
        return caller.session.caller()
    return Identity.of(caller.environ)
