"""`POST /actions/<name>` runs an action for the CLI."""

from pitap.app import envelope
from pitap.daemon.api import Endpoint


class Action(Endpoint):
    async def post(self, name: str) -> None:
        self.reply(await envelope.answer(self.hub, name, self.body(envelope.ActionRequest)))


ROUTES = [(r"/actions/([\w.]+)", Action)]
