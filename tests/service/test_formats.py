"""What earlier releases stored must still open. Add a sample for each new format, and never edit one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import psycopg
import pytest

import wayin
from wayin_service.jobs.kinds import open_job
from wayin_service.store import Store
from wayin_service.store.keys import digest
from wayin_service.store.records import Selection

SAMPLES = Path(__file__).with_name("formats")
MODEL_ID = "eed171792b073b48eaa82b46"


def test_a_document_of_format_1_keeps_its_id_and_its_meaning():
    model = wayin.load(SAMPLES / "document-1.json")
    (result,) = model.recommend({"sex": "female", "income": 4000, "debt": 2000, "bureau": 570})
    assert (model.id, result.plans[0].cost, result.plans[0].actions[0].after) == (MODEL_ID, 0.075, 1250)


def restore(revision, settings, database_url):
    if database_url:
        with psycopg.connect(database_url) as connection:
            connection.execute((SAMPLES / f"postgresql-{revision}.sql").read_text())
    else:
        settings.data_dir.mkdir()
        with closing(sqlite3.connect(settings.data_dir / "wayin.db")) as connection:
            connection.executescript((SAMPLES / f"sqlite-{revision}.sql").read_text())


def test_a_database_of_format_0002_keeps_its_jobs_results_and_rows(settings, database_url):
    restore("0002", settings, database_url)
    with closing(Store(settings)) as store:
        (job,) = store.jobs.newest()
        assert (job.kind, job.state, list(job.model_ids)) == ("audit", "succeeded", [MODEL_ID])
        assert json.loads(store.jobs.document(job.id, "result"))["overall"]["recourse"] == 1
        assert pd.concat(open_job(store, job).rows())["status"].tolist() == ["recourse", "approved"]


def test_a_database_of_format_0001_is_upgraded_with_all_that_it_holds(settings, database_url):
    restore("0001", settings, database_url)
    with closing(Store(settings)) as store:
        model, (dataset,) = store.models.get("sample"), store.datasets.newest()
        assert model.id == store.models.find("sample").id == MODEL_ID
        assert store.datasets.table(dataset.id).numbers("debt").tolist() == [2000.5]
        assert [key.digest for key in store.keys.all()] == [digest(b"wayin_00000000_" + b"0" * 64)]
        (record,) = store.records.page(Selection(reference="case-1"))
        replayed = model.recommend(record.applicant, **record.options)[0].plans[0].to_json()
        assert replayed["actions"] == record.answer["plans"][0]["actions"]


def test_a_document_of_a_later_format_is_refused():
    document = wayin.load(SAMPLES / "document-1.json").document.to_json()
    with pytest.raises(wayin.InputError, match="format"):
        wayin.load(document | {"format": 2})
