"""One module per case, found by its name.

A case has a one-line docstring and a generator `run(bench)` that yields `Figure`s; see `bench.harness`.
`BY_NAME_ONLY = True` keeps a long one out of the default run.
"""
