"""Which workers are alive. Only the database's clock is read, since machines disagree about the time."""

from __future__ import annotations

import sqlalchemy as sa

from wayin_service.store.tables import workers


def beat(connection: sa.Connection, worker_id: str, job_format: int, seconds: float) -> None:
    """Count this worker as alive for `seconds` more."""
    values = {"format": job_format, "alive_until": _clock(connection) + seconds}
    if not connection.execute(workers.update().where(workers.c.id == worker_id).values(values)).rowcount:
        connection.execute(workers.insert().values(id=worker_id, **values))


def live_workers(connection: sa.Connection) -> dict[str, int]:
    """Return each one's job format, by its id."""
    query = sa.select(workers.c.id, workers.c.format).where(workers.c.alive_until > _clock(connection))
    return {row.id: row.format for row in connection.execute(query)}


def retire(connection: sa.Connection, worker_id: str) -> None:
    """Forget this worker, and any that have died."""
    connection.execute(
        workers.delete().where((workers.c.id == worker_id) | (workers.c.alive_until < _clock(connection)))
    )


def _clock(connection: sa.Connection) -> sa.ColumnElement[float]:
    is_sqlite = connection.dialect.name == "sqlite"
    text = "((julianday('now') - 2440587.5) * 86400)" if is_sqlite else "date_part('epoch', clock_timestamp())"
    return sa.literal_column(text, sa.Double)
