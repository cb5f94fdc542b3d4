"""Groups of commands that features add to. A command's module is imported only when it is needed."""

from collections.abc import Iterator

import click

from pitap import loader


class FeatureGroup(click.Group):
    """Has, beside its own commands, those that features list under its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        added = [name for name, _ in self._from_features()]
        return sorted([*super().list_commands(ctx), *added])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        matches = (command for name, command in self._from_features() if name == cmd_name)
        return super().get_command(ctx, cmd_name) or next(matches, None)

    def _from_features(self) -> Iterator[tuple[str, click.Command]]:
        for module in loader.modules("commands"):
            for words, command in module.COMMANDS.items():
                group, _, name = words.rpartition(" ")
                if (group or "pitap") == self.name:
                    yield name, command
