"""What the models cannot say about the tables. The migration applies it."""

from typing import Any

from django.db.models import CharField, TextField

from django_jobflow.db.session import CLAIM, NODE, TICKET

_VACUUM_OFTEN = "autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000"


def tune(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        _lay_out_busy_tables(schema_editor)
    elif schema_editor.connection.vendor == "mysql":
        _allow_all_of_unicode(apps, schema_editor)


def _allow_all_of_unicode(apps: Any, schema_editor: Any) -> None:
    """In a latin1 or utf8mb3 database, an error with an emoji in it could never be recorded."""
    quote = schema_editor.quote_name
    for model in apps.get_app_config("django_jobflow").get_models():
        if model._meta.proxy:
            continue
        changes, params = ["DEFAULT CHARACTER SET utf8mb4"], []
        for field in model._meta.concrete_fields:
            if type(field) in (CharField, TextField):  # A KeyField names its own collation.
                definition, defaults = schema_editor.column_sql(model, field)
                changes.append(f"MODIFY {quote(field.column)} {definition}")
                params += defaults
        schema_editor.execute(f"ALTER TABLE {model._meta.db_table} {', '.join(changes)}", params)


def _lay_out_busy_tables(schema_editor: Any) -> None:
    # With room for a second version of each row in its page, ending a job touches no index.
    schema_editor.execute(f"ALTER TABLE {NODE} SET (fillfactor = 42)")
    schema_editor.execute(f"ALTER TABLE {CLAIM} ALTER jobs SET STORAGE EXTERNAL")  # uncompressed
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_settings WHERE 'lz4' = ANY(enumvals) AND name ~ 'toast'")
        if cursor.fetchone():  # The default method takes several times as long as the insert.
            for column in "args", "result":
                schema_editor.execute(f"ALTER TABLE {NODE} ALTER {column} SET COMPRESSION lz4")
    for table in TICKET, CLAIM:
        # Truncating takes a lock that would stall every claim.
        schema_editor.execute(f"ALTER TABLE {table} SET ({_VACUUM_OFTEN}, vacuum_truncate = off)")
