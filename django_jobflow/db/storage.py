"""How PostgreSQL lays out the busy tables. The migration applies it."""

from typing import Any

from django_jobflow.db.session import CLAIM, NODE, TICKET

_VACUUM_OFTEN = "autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000"


def tune(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor != "postgresql":
        return
    # With room for a second version of each row in its page, ending a job touches no index.
    schema_editor.execute(f"ALTER TABLE {NODE} SET (fillfactor = 42)")
    schema_editor.execute(f"ALTER TABLE {CLAIM} ALTER jobs SET STORAGE EXTERNAL")  # uncompressed
    for table in TICKET, CLAIM:
        # Truncating takes a lock that would stall every claim.
        schema_editor.execute(f"ALTER TABLE {table} SET ({_VACUUM_OFTEN}, vacuum_truncate = off)")
