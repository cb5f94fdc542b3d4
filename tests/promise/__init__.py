"""Never worse than plain pi: conditions that are each run with the real pi, directly and through pitap.

A row is a function with `@condition` in a module of `rows/`. It sets the scene and prompts pi through its
`Trial`, the same way on both sides, and asserts nothing: `compare.shortfalls` judges the two outcomes.
"""
