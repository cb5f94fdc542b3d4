"""A download from a host that pitap only tunnels."""

import dataclasses
import functools

from bench.harness import Figure
from bench.load.generator import download
from bench.load.routes import routes


def run(bench):
    with routes(bench, ("direct", "pitap")) as (_, both):
        # Trusting the origin's authority alone proves that the tunnel was not opened.
        both["pitap"] = dataclasses.replace(both["pitap"], ca_file=both["direct"].ca_file)
        measures = {
            name: functools.partial(download, route, bench.scale(200, 50)) for name, route in both.items()
        }
        rates = bench.interleave(measures, bench.scale(5, 1))
        yield Figure("Tunnelled download", rates.pop("pitap"), "MB/s", at_least=100, others=rates)
