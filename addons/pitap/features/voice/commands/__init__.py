"""The commands of voice."""

from pitap.features.voice.commands import dictate, voice

COMMANDS = {"dictate": dictate.command, "voice": voice.command}
