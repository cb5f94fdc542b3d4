"""The ledger's tables.

Each module has MIGRATIONS, a mapping of names to SQL that only ever grows, and PRUNE, the statements
that delete its rows older than `:before`.
"""
