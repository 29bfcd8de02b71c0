"""What DBOS leaves to its host: noticing dead workers, stranded tasks and upgrades. Every worker does it."""

from __future__ import annotations

import logging
import time
from functools import partial

import sqlalchemy as sa
from dbos import DBOS, WorkflowStatus

from wayin_service.jobs.queue import Queue, Task
from wayin_service.jobs.tasks import Runner, fail
from wayin_service.logs import log
from wayin_service.store import jobs
from wayin_service.store.jobs import ACTIVE, Job
from wayin_service.store.workers import beat, live_workers

MOST_ATTEMPTS = 5
_BEATS_PER_TIMEOUT = 4
_IDLE_LOOKS = 3


class Upkeep:
    def __init__(self, queue: Queue, runner: Runner, worker_id: str, timeout: float) -> None:
        self._queue, self._runner, self._id, self._timeout = queue, runner, worker_id, timeout
        self._next_beat, self._judge_from = 0.0, 0.0
        self._idle: dict[str, int] = {}

    def beat(self) -> None:
        if time.monotonic() >= self._next_beat:
            with self._queue.store.database.write() as connection:
                beat(connection, self._id, self._queue.format, self._timeout)
            self._next_beat = time.monotonic() + self._timeout / _BEATS_PER_TIMEOUT

    def excuse(self) -> None:
        """Nobody could beat while the database was away, so give them time before taking their tasks."""
        self._judge_from = time.monotonic() + self._timeout

    def tidy(self) -> None:
        # In this order: a task that is open has a workflow already, and whoever runs one has beaten already.
        active = self._queue.store.jobs.newest(states=ACTIVE)
        # Through the client: DBOS's own calls sleep through an outage (db_retry in _sys_db.py), and this thread beats.
        listed = self._queue.client.list_workflows(load_input=False, load_output=False)
        workflows = {each.workflow_id: each for each in listed}
        with self._queue.store.database.read() as connection:
            live = live_workers(connection) | {self._id: self._queue.format}
        self._runner.keep_only({job.id for job in active})
        if time.monotonic() < self._judge_from:
            return

        pending = [each for each in workflows.values() if each.status == "PENDING"]
        if dead := {each.executor_id for each in pending if each.executor_id and each.executor_id not in live}:
            log("taking over", logging.WARNING, workers=sorted(dead), tasks=len(DBOS.recover_workflows(list(dead))))
        spent = self._spent(workflows, set(map(str, live.values())))
        for job in reversed(active):
            if job.format == self._queue.format:
                for task_id in job.tasks:
                    if task_id in spent or task_id not in workflows:
                        self._queue.if_open(job.id, task_id, partial(self._revive, task_id, workflows.get(task_id)))
            elif job.format not in live.values():
                self._start_again(job.id)
        if finished := spent - {task_id for job in active for task_id in job.tasks}:
            self._queue.client.delete_workflows(list(finished))

    def _spent(self, workflows: dict[str, WorkflowStatus], versions: set[str]) -> set[str]:
        """Return the workflows that will do no more. DBOS drops one, still pending, when SQLite's disk is full."""
        running = self._runner.running
        self._idle = {
            task_id: self._idle.get(task_id, 0) + 1
            for task_id, each in workflows.items()
            if each.status == "PENDING"
            and each.executor_id == self._id
            and not (running and running.task_id == task_id)
        }
        return {
            task_id
            for task_id, each in workflows.items()
            if each.status not in ("ENQUEUED", "PENDING")
            or each.app_version not in versions
            or self._idle.get(task_id, 0) >= _IDLE_LOOKS
        }

    def _revive(self, task_id: str, workflow: WorkflowStatus | None, connection: sa.Connection, job: Job) -> None:
        if workflow and workflow.status == "MAX_RECOVERY_ATTEMPTS_EXCEEDED":
            log("job failed", logging.ERROR, job=job.id, reason="its workers keep dying")
            cure = "they may need more memory, and their logs may say more"
            fail(connection, job, "worker_died", f"Workers died over {MOST_ATTEMPTS} times in one step; {cure}.")
        else:
            self._queue.replace(connection, job, [task_id], [Task(*job.tasks[task_id])])

    def _start_again(self, job_id: str) -> None:
        """No worker is left that can read this job's checkpoints."""
        with self._queue.locked(job_id) as (connection, job):
            if job and job.state in ACTIVE and job.format != self._queue.format:
                log("job starts again in this release", logging.WARNING, job=job.id)
                jobs.discard_work(connection, job.id)
                jobs.update(connection, job.id, format=self._queue.format, done=0, total=None)
                self._queue.replace(connection, job, job.tasks, [Task("prepare")])
