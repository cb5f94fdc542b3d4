"""A strict loopback stand-in for OpenAI. It shares no code with pitap, so it can judge it."""

from .faults import BadCertificate, Close, Cut, Gate, Pause, Reset, Silence, Status
from .limits import Limits, Window
from .logins import API_KEY, CODEX, SIGNIN
from .replies import Event, Reply, Usage, custom_call, message, reasoning, tool_call
from .request import Request
from .routing import route
from .server import StandIn

__all__ = [
    "API_KEY",
    "CODEX",
    "SIGNIN",
    "BadCertificate",
    "Close",
    "Cut",
    "Event",
    "Gate",
    "Limits",
    "Pause",
    "Reply",
    "Request",
    "Reset",
    "Silence",
    "StandIn",
    "Status",
    "Usage",
    "Window",
    "custom_call",
    "message",
    "reasoning",
    "route",
    "tool_call",
]
