"""The tables of jobs. DBOS keeps its own beside them, and those hold nothing but ids."""

import sqlalchemy as sa

from wayin_service.store.tables import Moment, metadata

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("model_ids", sa.JSON, nullable=False),
    sa.Column("dataset_id", sa.Text, index=True),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("tasks", sa.JSON, nullable=False),
    sa.Column("done", sa.BigInteger, nullable=False),
    sa.Column("total", sa.BigInteger),
    sa.Column("error", sa.JSON),
    sa.Column("erased", sa.Boolean, nullable=False),
    sa.Column("created_at", Moment, nullable=False, index=True),
    sa.Column("started_at", Moment),
    sa.Column("finished_at", Moment),
)

# A job's request, plan and result. They can be large, and its own row is rewritten at every checkpoint.
documents = sa.Table(
    "job_documents",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

parts = sa.Table(
    "job_parts",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("start", sa.BigInteger, primary_key=True),
    sa.Column("record_id", sa.Text, sa.ForeignKey("records.id", ondelete="CASCADE"), index=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("alive_until", sa.Double, nullable=False),  # in seconds since 1970, by the database's clock
)
