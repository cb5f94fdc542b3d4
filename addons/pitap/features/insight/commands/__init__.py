"""The commands of insight."""

from pitap.features.insight.commands import log, sessions, stats, top, why

COMMANDS = {
    "log": log.command,
    "sessions": sessions.command,
    "stats": stats.command,
    "top": top.command,
    "why": why.command,
}
