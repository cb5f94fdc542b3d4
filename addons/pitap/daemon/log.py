"""The daemon's rotated log, written by a thread. It holds no text of an exception."""

import logging
import logging.handlers
import queue
from collections.abc import Iterator
from contextlib import contextmanager

from pitap.app.hub import Hub
from pitap.app.signals import describe
from pitap.util.text import plain
from pitap.wire import redact

_MAX_BYTES = 2**20


class _Scrubbed(logging.handlers.QueueHandler):
    def __init__(self, hub: Hub, records: queue.Queue[logging.LogRecord]) -> None:
        super().__init__(records)
        self._hub = hub

    def prepare(self, record: logging.LogRecord) -> logging.LogRecord:
        message = record.getMessage()
        if record.exc_info and (error := record.exc_info[1]):
            # Libraries put an exception's text, which can quote a prompt, into their own message too.
            message = f"unexpected {describe(error)}"
            self._hub.faults.count("internal", message)
        message = redact.body(plain(message[:2000]).replace("\n", " ").encode()).decode()
        return logging.LogRecord(record.name, record.levelno, "", 0, message, None, None)


@contextmanager
def logging_to_file(hub: Hub) -> Iterator[None]:
    hub.paths.log.touch(0o600)
    file = logging.handlers.RotatingFileHandler(hub.paths.log, "a", _MAX_BYTES, 2, "utf-8")
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    records = queue.Queue[logging.LogRecord](1000)
    listener = logging.handlers.QueueListener(records, file)
    # A full disk or a full queue loses log lines and nothing else.
    logging.raiseExceptions = False
    logging.basicConfig(level=logging.WARNING, handlers=[_Scrubbed(hub, records)], force=True)
    logging.getLogger("pitap").setLevel(logging.INFO)
    listener.start()
    try:
        yield
    finally:
        listener.stop()
