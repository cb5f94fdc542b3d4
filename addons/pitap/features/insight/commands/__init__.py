"""The commands of insight."""

from pitap.features.insight.commands import log, stats, top, why

COMMANDS = {"log": log.command, "stats": stats.command, "top": top.command, "why": why.command}
