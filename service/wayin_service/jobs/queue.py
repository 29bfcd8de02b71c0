"""Handing tasks to DBOS, always in the transaction that makes them due."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from wayin.errors import InputError
from wayin.model.schema import Schema
from wayin_service.errors import NotFound, Overloaded
from wayin_service.jobs.kinds.base import Kind, pinned
from wayin_service.store import Store, jobs
from wayin_service.store.jobs import Job
from wayin_service.store.tables import datasets

FORMAT = 1
"""Raise this when a release must not build on an earlier one's plans, parts or tasks. Jobs in flight then start again.

It is DBOS's application version too, whose default is a hash of the source and so strands jobs at every upgrade.
"""

APPLICATION, QUEUE, WORKFLOW = "wayin", "tasks", "task"


class Task(NamedTuple):
    stage: Literal["prepare", "work", "finish"]
    start: int = 0
    stop: int = 0
    most: int | None = None  # units in one slice, where they are known to be slow


class Queue:
    """Opening one creates or upgrades DBOS's tables."""

    def __init__(self, store: Store, most_active: int) -> None:
        self.store, self.format, self._most_active = store, FORMAT, most_active
        # DBOS would add a handler of its own, which writes exceptions' messages.
        logging.getLogger("dbos").handlers = [logging.NullHandler()]
        self.url = store.database.url.render_as_string(hide_password=False)
        DBOS.migrate(self.url)
        self.client = DBOSClient(
            system_database_engine=store.database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def check_room(self) -> None:
        with self.store.database.read() as connection:
            _check_room(connection, self._most_active)

    def submit(self, kind: type[Kind[Any]], request: Schema) -> Job:
        new = kind(self.store, secrets.token_hex(12), pinned(self.store, request))
        new.check()
        with self.store.database.write(exclusive=True) as connection:
            _check_room(connection, self._most_active)
            if new.dataset_id and not connection.scalar(
                sa.select(datasets.c.id).where(datasets.c.id == new.dataset_id)
            ):
                raise InputError("this dataset has just been deleted; upload it again.", "dataset")
            sources = {"model_ids": new.model_ids, "dataset_id": new.dataset_id}
            jobs.insert(connection, id=new.job_id, kind=kind.name, format=self.format, **sources)
            jobs.put_document(
                connection, new.job_id, "request", new.request.model_dump(mode="json", exclude_unset=True)
            )
            self.replace(connection, jobs.find(connection, new.job_id), (), [Task("prepare")])
            return jobs.find(connection, new.job_id)

    def replace(self, connection: sa.Connection, job: Job, closed: Iterable[str], opened: Iterable[Task]) -> None:
        tasks: dict[str, object] = {task_id: job.tasks[task_id] for task_id in job.tasks.keys() - set(closed)}
        for task in opened:
            tasks[task_id := f"{job.id}-{secrets.token_hex(8)}"] = task
            options = EnqueueOptions(
                workflow_name=WORKFLOW, queue_name=QUEUE, workflow_id=task_id, app_version=str(self.format)
            )
            self.client.enqueue_in_transaction(connection, options, job.id, task_id)
        jobs.update(connection, job.id, tasks=tasks)

    def if_open(self, job_id: str, task_id: str, change: Callable[[sa.Connection, Job], object]) -> bool:
        """Make a change in one transaction, unless the task was finished, replaced or cancelled meanwhile."""
        with self.locked(job_id) as (connection, job):
            if job is None or task_id not in job.tasks:
                return False
            change(connection, job)
            return True

    @contextmanager
    def locked(self, job_id: str) -> Iterator[tuple[sa.Connection, Job | None]]:
        with self.store.database.write() as connection:
            if not self.store.database.is_sqlite:  # a machine that vanishes here would hold the lock for hours
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
            try:
                job = jobs.find(connection, job_id, lock=True)
            except NotFound:
                job = None
            yield connection, job


def _check_room(connection: sa.Connection, most: int) -> None:
    if jobs.count_active(connection) >= most:
        cure = "try again later, cancel some, or raise WAYIN_MAX_QUEUED_JOBS"
        raise Overloaded(f"{most:,} jobs are queued or running already; {cure}.")
