"""What every part of pitap shares. The daemon has one hub; so has a command that runs without a daemon."""

import asyncio
import importlib
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from pitap import loader
from pitap.app.hooks import Hooks
from pitap.app.sessions import Sessions
from pitap.app.signals import Faults
from pitap.store.daemon_file import DaemonInfo
from pitap.store.ledger import Ledger
from pitap.store.paths import Paths
from pitap.store.settings import SettingsStore
from pitap.util import worker

_SHORTEST_ACCOUNT_ID = 12


class Hub:
    """The settings, the ledger, the sessions, the hooks, and one instance of each service."""

    def __init__(self, paths: Paths | None = None) -> None:
        self.paths = paths or Paths.from_environment()
        self.faults = Faults()
        self.hooks = Hooks(self.faults)
        self.settings = SettingsStore(self.paths, self.hooks.settings_changed.send)
        self.ledger = Ledger(self.paths.ledger, lambda message: self.faults.report("ledger", message))
        self.sessions = Sessions()
        # Set while this process is the daemon.
        self.daemon: DaemonInfo | None = None
        # The daemon before this one was killed, so a turn may be waiting for this one to start.
        self.follows_crash = False
        self.stopping = asyncio.Event()
        # Services put their clean-up here.
        self.closing = AsyncExitStack()
        self._services: dict[object, object] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._loaded: dict[str, ModuleType] = {}
        self._account_ids: set[str] = set()
        self.hooks.credential_seen.connect(lambda _origin, _token, account_id: self._hide(account_id))
        for plugin in loader.modules("plugin"):
            plugin.register(self)

    @property
    def secrets(self) -> list[str]:
        """What no pattern would find, to be masked in whatever is shown: pitap's own, and account ids."""
        if self.daemon is None:
            return list(self._account_ids)
        return [self.daemon.token, self.daemon.proxy_password, *self._account_ids]

    def _hide(self, account_id: str) -> None:
        # A real one is a UUID. A few letters would be masked in every text that has them.
        if len(account_id) >= _SHORTEST_ACCOUNT_ID:
            self._account_ids.add(account_id)

    def service[T](self, make: Callable[[Hub], T]) -> T:
        """This hub's one instance of a class, made on first use."""
        if make not in self._services:
            self._services[make] = make(self)
        return cast(T, self._services[make])

    def spawn[T](self, work: Coroutine[Any, Any, T], name: str) -> asyncio.Task[T]:
        """Run in the background until the hub closes. A failure shows in `status` under `name`."""

        def finished(task: asyncio.Task[T]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.faults.report(name, error)

        task = asyncio.create_task(work, name=name)
        self._tasks.add(task)
        task.add_done_callback(finished)
        return task

    def every(
        self, seconds: float, step: Callable[[], Awaitable[float | None]], name: str
    ) -> Callable[[], None]:
        """Run `step` now, and again after each pause, until the hub closes.

        A step may return the length of the next pause in place of `seconds`. One that fails shows in
        `status` under `name`, and the next still runs. The returned function cuts a pause short.
        """
        woken = asyncio.Event()

        async def repeat() -> None:
            while True:
                woken.clear()
                pause = None
                try:
                    pause = await step()
                except Exception as error:
                    self.faults.report(name, error)
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), seconds if pause is None else pause)

        self.spawn(repeat(), name)
        return woken.set

    async def load(self, module: str) -> ModuleType:
        """Import in a thread: a large library would hold up every stream for a tenth of a second."""
        if module not in self._loaded:
            self._loaded[module] = await asyncio.to_thread(importlib.import_module, module)
        return sys.modules[module]

    async def offload[T](self, work: Callable[[], T]) -> T:
        """Run heavy work where it cannot stall the proxy: in the daemon, that is another process.

        So the work and its result must pickle.
        """
        if self.daemon:
            return await asyncio.to_thread(worker.call, work)
        return await asyncio.to_thread(work)

    async def change_settings(self, changes: Mapping[str, object], project: Path | None = None) -> None:
        """Store values by dotted name (None removes one), in the user's file or in a project's."""
        await asyncio.to_thread(self.settings.update, changes, project)
        await self.settings.refresh(project)

    async def __aenter__(self) -> Hub:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.closing.aclose()
        await asyncio.to_thread(self.ledger.flush, 5)
