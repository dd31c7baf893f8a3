"""Runs, events, gateways and answers."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        Column("id", Text, primary_key=True),
        Column("team", Text, nullable=False),
        Column("kind", Integer, nullable=False),
        Column("created_us", BigInteger, nullable=False),
        Column("request_key", Text),
        Column("request_digest", Text),
        Column("owner", Text),
        Column("summary", LargeBinary, nullable=False),
    )
    op.create_index("runs_by_request", "runs", ["team", "request_key"], unique=True)
    op.create_index("runs_by_team", "runs", ["team", "created_us"])
    op.create_index("runs_by_age", "runs", ["created_us"])
    op.create_index("runs_by_owner", "runs", ["owner"])
    op.create_table(
        "events",
        Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        Column("sequence", Integer, primary_key=True, autoincrement=False),
        Column("event", LargeBinary, nullable=False),
    )
    op.create_table("gateways", Column("id", Text, primary_key=True), Column("lease_end", Double, nullable=False))
    op.create_table(
        "answers",
        Column("team", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("answer", LargeBinary, nullable=False),
        Column("created_us", BigInteger, nullable=False),
    )
    op.create_index("answers_by_age", "answers", ["created_us"])
