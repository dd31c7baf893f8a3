"""The tables as they are now. A change here needs a migration; a test compares the two."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("team", Text, nullable=False),
    Column("kind", Integer, nullable=False),
    Column("created_us", BigInteger, nullable=False),
    # Hashes of the request's id and of its content. The request itself may hold secrets, and is never stored.
    Column("request_key", Text),
    Column("request_digest", Text),
    # The gateway that is running it; null once it has ended.
    Column("owner", Text),
    Column("summary", LargeBinary, nullable=False),  # a Run message
    Index("runs_by_request", "team", "request_key", unique=True),
    Index("runs_by_team", "team", "created_us"),
    Index("runs_by_age", "created_us"),
    Index("runs_by_owner", "owner"),
)

# The primary key also settles every race between gateways: only one can write a run's next event.
events = Table(
    "events",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("sequence", Integer, primary_key=True, autoincrement=False),
    Column("event", LargeBinary, nullable=False),  # an Event message
)

gateways = Table(
    "gateways",
    metadata,
    Column("id", Text, primary_key=True),
    Column("lease_end", Double, nullable=False),  # by the database's clock, so that the gateways' need not agree
)

answers = Table(
    "answers",
    metadata,
    Column("team", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("answer", LargeBinary, nullable=False),
    Column("created_us", BigInteger, nullable=False),
    Index("answers_by_age", "created_us"),
)
