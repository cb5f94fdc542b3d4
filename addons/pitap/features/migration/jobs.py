"""In pi: keeps the commands of the replaced extensions working, and warns if one is still loaded."""

from pitap.app.hub import Hub
from pitap.features.migration.extensions import loaded_among
from pitap.pi.session import PiSession

# What each of their commands is now. Without this, pi would send it to the model as a prompt.
FORMER_COMMANDS = {
    "99settings": "openai-settings",
    "codex-minimal-tools": "openai-settings diagnostics",
    "codex-minimal-tools:doctor": "openai-settings diagnostics",
    "image-gen": "openai-image",
    "skill:gpt-image-prompts": "skill:image-prompts",
}


def start(hub: Hub) -> None:
    hub.hooks.pi_attached.connect(lambda pi: pi.link.tell("formerNames", FORMER_COMMANDS))
    hub.hooks.pi_attached.connect(_warn_of_clashes)


def _warn_of_clashes(pi: PiSession) -> None:
    if pi.tui and pi.start.reason in ("startup", "reload"):
        for loaded in loaded_among(pi.start.extensions):
            pi.notify(loaded.warning, "warning")
