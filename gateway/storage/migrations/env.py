"""The script that Alembic runs to migrate either store. `Schema.upgrade` sets its attributes."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
