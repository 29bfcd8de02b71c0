"""Real processes are killed, frozen, starved and upgraded in mid-job.

Starting one is slow, so each test has several faults.
"""

import io
import json
import os
import resource
import signal

import pandas as pd
import psutil
import pytest

import wayin
from tests.jobs.conftest import QUICK
from tests.jobs.tools import Worker, job_once, result_of, rows_of, submit, upload
from tests.service.postgres import Postgres
from tests.service.server import Server, wait_for
from wayin.audit.audit import AuditOptions, audit
from wayin.example import mortgage_applicants, mortgage_document
from wayin.tables import read_table, to_parquet
from wayin.training import TrainOptions, train
from wayin_service.settings import Settings
from wayin_service.store.database import Database

FRAME = mortgage_applicants(150, 2)
ROW_BY_ROW = QUICK | {"worker_threads": 1, "chunk_seconds": 0.001}

# Once the flag's file appears, the worker stops in mid-chunk as a suspended machine would. It waits until it holds
# no lock on SQLite, which would stop everyone.
FREEZE = """
import os, signal, threading
from wayin_service.jobs.kinds.audit import Audit
from wayin_service.jobs.upkeep import Upkeep
writing = threading.Lock()
def guarded(method):
    def call(self):
        with writing:
            method(self)
    return call
Upkeep.beat, Upkeep.tidy = guarded(Upkeep.beat), guarded(Upkeep.tidy)
def work(*arguments, work=Audit.work):
    if os.path.exists({flag!r}):
        os.remove({flag!r})
        with writing:
            signal.raise_signal(signal.SIGSTOP)
    return work(*arguments)
Audit.work = work
"""
NEXT_FORMAT = "from wayin_service.jobs import queue; queue.FORMAT += 1"


@pytest.fixture(scope="module")
def expected():
    return audit(wayin.load(mortgage_document()).problem, read_table(to_parquet(FRAME)), AuditOptions.parse({}))


def begin(server):
    job = submit(server.http, "audits", model="mortgage", dataset=upload(server.http, FRAME))
    advance(server, job)
    return job


def state(server, job):
    return job_once(server.http, job, bool)


def advance(server, job):
    """Wait for another checkpoint."""
    done = state(server, job)["done"]
    return job_once(server.http, job, lambda job: job["done"] > done and job["state"] == "running")


def check(server, job, expected):
    assert result_of(server.http, job) == json.loads(json.dumps(expected.to_json()))
    assert state(server, job)["done"] == len(FRAME)
    pd.testing.assert_frame_equal(rows_of(server.http, job), pd.read_parquet(io.BytesIO(to_parquet(expected.rows))))


def child_of(server):
    return wait_for(psutil.Process(server.process.pid).children)[0]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def freeze(worker, flag):
    flag.touch()
    wait_for(lambda: psutil.Process(worker.process.pid).status() == psutil.STATUS_STOPPED)


def test_a_job_outlives_its_worker_and_the_whole_service(tmp_path, database_url, expected):
    with Server(tmp_path, database_url=database_url, **ROW_BY_ROW | {"worker_niceness": 1}) as server:
        job = begin(server)
        assert child_of(server).nice() == min(os.nice(0) + 1, 19)
        child_of(server).kill()
        wait_for(lambda: server.events("worker died"))
        before = advance(server, job)["done"]
        server.stop(signal.SIGKILL)

        server.start(ready=False)
        assert before <= state(server, job)["done"] < len(FRAME)
        check(server, job, expected)
        child = child_of(server)
        if database_url:
            server.process.kill()
            wait_for(lambda: is_gone(child))
        else:
            assert server.stop() == 0 and is_gone(child) and server.events("worker stopped")


def test_workers_share_jobs_and_take_over_from_each_other(tmp_path, database_url, expected):
    flag, apart = tmp_path / "freeze", {"data_dir": tmp_path / "elsewhere"} if database_url else {}
    with (
        Server(tmp_path, database_url=database_url, serve_worker=False, **ROW_BY_ROW) as server,
        Worker(server, "frail", FREEZE.format(flag=str(flag)), **apart) as frail,
        Worker(server, "sound", **apart) as sound,
    ):
        frail.wait_for("worker started"), sound.wait_for("worker started")
        options = {"label": "trustworthy", "features": mortgage_document()["features"], "restarts": 6, "epochs": 2}
        trained = result_of(
            server.http, submit(server.http, "trainings", dataset=upload(server.http, FRAME), **options)
        )
        assert trained["model_id"] == train(FRAME, TrainOptions.parse(options), wayin.Control(threads=1)).document.id

        job = begin(server)
        for worker in (frail, sound):
            wait_for(lambda worker=worker: any(event["job"] == job for event in worker.events("chunk stored")))
        freeze(frail, flag)
        sound.wait_for("taking over")
        advance(server, job)
        frail.process.send_signal(signal.SIGCONT)  # it goes on with a chunk that is no longer its own
        check(server, job, expected)

        job = begin(server)
        freeze(frail, flag)
        frail.stop(signal.SIGKILL)
        check(server, job, expected)
        assert sound.stop() == 0
        assert not (tmp_path / "elsewhere").exists()


def test_a_job_outlives_a_crash_of_the_database(tmp_path, expected):
    with Postgres() as postgres, Server(tmp_path, database_url=postgres.new_database(), **ROW_BY_ROW) as server:
        job = begin(server)
        postgres.stop("immediate")
        wait_for(lambda: server.events("upkeep failed"))
        assert server.http.post("/v1/audits", json={"model": "mortgage", "dataset": "example"}).status_code == 503
        assert server.http.get("/metrics").is_success
        postgres.start()
        check(server, job, expected)
        assert not server.events("worker died")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_job_outlives_a_full_disk_and_an_upgrade(tmp_path, expected):
    with Server(tmp_path, serve_worker=False, **ROW_BY_ROW) as server:
        # As if five workers had died of this job.
        doomed = submit(server.http, "audits", model="mortgage", dataset="example")
        database = Database(Settings(**server.settings))
        with database.write() as connection:
            connection.exec_driver_sql("UPDATE workflow_status SET recovery_attempts = 6")
        database.engine.dispose()

        with Worker(server, "old") as old:
            assert job_once(server.http, doomed, lambda job: job["error"])["error"]["code"] == "worker_died"
            job = begin(server)
            room = (old.log_path.stat().st_size + 100_000, resource.RLIM_INFINITY)  # for its log, not the database
            resource.prlimit(old.process.pid, resource.RLIMIT_FSIZE, room)
            old.wait_for("upkeep failed")
            assert state(server, job)["state"] == "running"
            resource.prlimit(old.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            advance(server, job)
            assert old.stop() == 0

        assert 0 < state(server, job)["done"] < len(FRAME)
        with Worker(server, "new", NEXT_FORMAT, chunk_seconds=2) as new:
            check(server, job, expected)
            assert new.events("job starts again in this release")
