"""`pitap inspect`, a local page that shows sessions, and `pitap export`, which saves one as a file."""
