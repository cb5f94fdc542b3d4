"""The parts of the soak: a service that fails on request, clients that know what to expect, and a scan."""
