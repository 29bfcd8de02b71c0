"""Driving jobs over HTTP, and real `wayin worker` processes, for tests and benchmarks."""

import io
import json
import signal
import subprocess
from pathlib import Path

import pandas as pd

from tests.service.server import WAYIN, environment, wait_for
from wayin.tables import to_parquet

ENDED = ("succeeded", "failed", "cancelled")


def upload(http, frame):
    answer = http.post("/v1/datasets", files={"file": ("rows.parquet", to_parquet(frame))})
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


def register(http, document):
    answer = http.post("/v1/models", json=document)
    assert answer.is_success, answer.text
    return answer.json()["id"]


def submit(http, path, **body):
    answer = http.post(f"/v1/{path}", json=body)
    assert answer.status_code == 202, answer.text
    return answer.json()["id"]


def job_once(http, job_id, condition, seconds=180, pause=0.05):
    """Return the job when it first meets `condition`."""

    def look():
        answer = http.get(f"/v1/jobs/{job_id}")
        if answer.status_code != 503:
            job = answer.json()
            assert condition(job) or job["state"] not in ENDED, job | {"result": "…", "request": "…"}
            return condition(job) and job
        return None

    return wait_for(look, seconds, pause)


def result_of(http, job_id, seconds=180, pause=0.05):
    return job_once(http, job_id, lambda job: job["state"] == "succeeded", seconds, pause)["result"]


def rows_of(http, job_id):
    answer = http.get(f"/v1/jobs/{job_id}/rows", params={"format": "parquet"})
    assert answer.status_code == 200, answer.text
    return pd.read_parquet(io.BytesIO(answer.content))


class Worker:
    """Use as a context manager. `settings` go on top of the server's."""

    def __init__(self, server, name, **settings):
        self.log_path = Path(server.folder) / f"{name}.log"
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [WAYIN, "worker"], env=environment(**server.settings | settings), stdout=log, stderr=log
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def events(self, event):
        lines = [json.loads(line) for line in self.log_path.read_text().split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == event]

    def wait_for(self, event):
        def look():
            assert self.process.poll() is None, self.log_path.read_text()
            return self.events(event)

        return wait_for(look, 180)
