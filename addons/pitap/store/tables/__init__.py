"""The ledger's tables that belong to no feature.

Each module, like a feature's `tables`, has three names. MIGRATION_SET is stored in the ledger, so it
never changes. MIGRATIONS maps names to SQL, and only ever grows. PRUNE lists the statements that delete
its rows older than `:before`.
"""
