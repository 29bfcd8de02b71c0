import pytest

import wayin
from wayin.example import mortgage_applicants, mortgage_document


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Work in a folder that holds the example as mortgage.json and people.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    wayin.load(mortgage_document()).save("mortgage.json")
    people = mortgage_applicants(300)
    people.insert(0, "id", [f"A-{row:03}" for row in people.index])
    people.to_csv("people.csv", index=False)
    return tmp_path
