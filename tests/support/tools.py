from pitap.app.tools.context import Caller
from pitap.app.tools.runner import Tools
from pitap.store.tables import turns


class Kit:
    """The tools in this process, called as a model unless `is_user` is given."""

    def __init__(self, hub, world):
        self.hub, self.world, self.tools = hub, world, hub.service(Tools)
        self.progress = []

    def caller(self, **fields):
        return Caller(**{"client": "test", "folder": self.world.project} | fields)

    async def call(self, name, arguments, **caller):
        return await self.tools.call(name, arguments, self.caller(**caller), self.progress.append)

    async def offered(self, **caller):
        return {definition["name"] for definition in await self.tools.definitions(self.caller(**caller))}

    async def card(self, name, result, width=100, **options):
        return await self.tools.card(name, result.data, width=width, **{"color": False} | options)

    async def set(self, **settings):
        await self.hub.change_settings({name.replace("__", "."): value for name, value in settings.items()})

    async def ledger(self):
        return await self.hub.ledger.read(turns.select)
