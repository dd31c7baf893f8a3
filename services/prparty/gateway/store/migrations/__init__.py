"""Brings a database's schema up to date.

A migration only adds, because the release before it keeps serving during an upgrade and after a rollback.
"""

import logging
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

log = logging.getLogger(__name__)

VERSION_TABLE = "prparty_version"
_LOCK_NUMBER = int.from_bytes(b"prparty")


def migrate(connection: Connection) -> None:
    """Replicas that start together take turns, and all but the first find nothing left to do."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_NUMBER})")

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    current = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}).get_current_revision()
    if current and current not in known:
        log.warning("the database's schema is from a later release", extra={"revision": current})
    else:
        command.upgrade(config, "head")
