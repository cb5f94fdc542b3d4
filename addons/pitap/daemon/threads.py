"""The event loop's threads. A turn's name look-up or codec must never queue behind an image or a login."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

_KEPT_THREADS = 4


class ElasticPool(ThreadPoolExecutor):
    """Keeps a few threads. When all of them are busy, a job gets one of its own, which ends with it."""

    def __init__(self) -> None:
        super().__init__(_KEPT_THREADS, "pitap")
        self._free = threading.Semaphore(_KEPT_THREADS)

    def submit[**P, T](self, job: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        if self._free.acquire(blocking=False):
            future = super().submit(job, *args, **kwargs)
            future.add_done_callback(lambda _: self._free.release())
            return future
        overflow = ThreadPoolExecutor(1, "pitap-overflow")
        future = overflow.submit(job, *args, **kwargs)
        overflow.shutdown(wait=False)
        return future
