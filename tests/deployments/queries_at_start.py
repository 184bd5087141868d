"""Uses the database while Django starts, as some apps do."""

from django.db import connection

with connection.cursor() as cursor:
    cursor.execute("SELECT 1")
