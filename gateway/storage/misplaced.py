"""Brings a store's tables into its own PostgreSQL schema, if they were made outside it.

The first release named its schema in a startup parameter. Behind a proxy that dropped it, the
tables were made on the role's default search path, which is usually `public`.
"""

import logging

from sqlalchemy import Connection, text

logger = logging.getLogger(__name__)

# That release's tables, and never today's: another program may have one of a later name there.
_TABLES = {
    "memories_oauth": (
        "assertions attempts clients codes connections owner rotations sessions signing_keys"
    ),
    "memories_center": (
        "accounts assets attempts audit counters device_log devices envelopes grants hooks members "
        "registrations requests revisions sealed_cards sessions spent_tickets store vaults vectors "
        "webhooks"
    ),
}
_SCHEMA_OF = text(
    "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass(:t)"
)


def bring_home(connection: Connection, schema: str, version_table: str) -> None:
    """Move the store's tables into `schema`, and set the search path to it. Only as the writer."""
    connection.exec_driver_sql("SET LOCAL search_path TO DEFAULT")
    found = connection.scalar(_SCHEMA_OF, {"t": version_table})  # Quoted, if it needs to be.
    connection.exec_driver_sql(f"SET LOCAL search_path = {schema}")
    if found in (None, schema):
        return
    if connection.scalar(_SCHEMA_OF, {"t": version_table}):
        logger.warning("%s is in use, and a second such store in schema %s is not", schema, found)
        return
    for table in (version_table, *_TABLES[schema].split()):
        connection.exec_driver_sql(f"ALTER TABLE {found}.{table} SET SCHEMA {schema}")
    logger.warning("moving the tables of %s into it, from schema %s", schema, found)
