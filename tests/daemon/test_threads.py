"""The event loop's threads."""

import threading

from pitap.daemon.threads import ElasticPool
from tests.support import wait_until


def test_a_job_never_waits_behind_others_and_extra_threads_end():
    release = threading.Event()
    with ElasticPool() as pool:
        slow = [pool.submit(release.wait, 60) for _ in range(50)]
        assert pool.submit(int, "7").result(30) == 7
        assert not any(job.done() for job in slow)
        release.set()
        wait_until(lambda: not any("overflow" in thread.name for thread in threading.enumerate()))
        assert all(job.result() for job in slow)
