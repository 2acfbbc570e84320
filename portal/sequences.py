"""The highest id that each table has given out, which may be that of a row since removed.

It must never be given again: history, audit records, tokens and roles name fabrics and devices by id.
"""

from collections.abc import Collection, Mapping

from django.db import connection


def last_ids(tables: Collection[str]) -> dict[str, int]:
    if not tables:
        return {}
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
            return {table: last for table, last in cursor.fetchall() if table in tables}
        found: dict[str, int] = {}
        for table, sequence in _sequences(tables).items():
            cursor.execute(f"SELECT last_value FROM {sequence} WHERE is_called")
            if row := cursor.fetchone():
                found[table] = row[0]
        return found


def advance_to(wanted: Mapping[str, int]) -> None:
    """A table that is already further on, or no longer exists, is left alone."""
    tables = wanted.keys() & connection.introspection.table_names()
    reached = last_ids(tables)
    behind = [table for table in tables if reached.get(table, 0) < wanted[table]]
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for table in behind:
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, wanted[table]])
        else:
            for table, sequence in _sequences(behind).items():
                cursor.execute("SELECT setval(%s, %s)", [sequence, wanted[table]])


def _sequences(tables: Collection[str]) -> dict[str, str]:
    """PostgreSQL's, quoted, for the tables that have one."""
    with connection.cursor() as cursor:
        return {
            table: connection.ops.quote_name(each["name"])
            for table in tables
            for each in connection.introspection.get_sequences(cursor, table)
        }
