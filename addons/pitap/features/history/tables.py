"""How far each session file has been read. The turns themselves are in `store.tables.imported`."""

MIGRATION_SET = "history"
MIGRATIONS = {
    "create_imported_files": """
        CREATE TABLE imported_files (path BLOB NOT NULL UNIQUE, bookmark TEXT NOT NULL);
    """,
}
# A bookmark outlives its file's turns, so that pruned turns are not imported again.
PRUNE: list[str] = []
