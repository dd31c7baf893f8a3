"""Alembic runs this file to apply the migrations."""

from alembic import context

from prparty.gateway.store.migrations import VERSION_TABLE

context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
