"""Starting jobs, watching them and reading their results."""

import io

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.jobs.tools import register, submit, upload
from tests.service.samples import HARD_CALL, document, hard_document
from tests.service.server import wait_for
from tests.web.console import PHONE, attach
from wayin.example import mortgage_applicants, mortgage_document
from wayin.training import OBJECTIVES


def test_an_audit_by_keyboard_on_a_phone(console):
    page, keyboard = console.page, console.page.keyboard
    page.set_viewport_size(PHONE)
    console.open("audit", "Start an audit")
    console.tab_to(console.field("Model"))
    console.field("Model").select_option(label="mortgage")
    console.tab_to(page.get_by_role("button", name="Use the example table"))
    keyboard.press("Enter")
    expect(console.field("Table of applicants").locator(":checked")).to_contain_text("1,000 rows")
    for label, typed in (("Column of true outcomes", "trust"), ("In that column, 1 or yes is", "Bad")):
        console.tab_to(console.field(label))
        keyboard.type(typed)
    console.check_layout()
    console.tab_to(page.get_by_role("button", name="Start the audit"))
    keyboard.press("Enter")
    job = console.ended_job()
    assert (job["request"]["label"], job["request"]["favourable"]) == ("trustworthy", 0)
    women = job["result"]["groups"]["female"]
    shown = page.locator("tbody tr", has_text="female")
    expect(shown.locator("[data-label=Burden] .estimate > span")).to_have_text(f"{women['burden']:.3f}")
    expect(shown.locator("[data-label=Approved] .estimate > span")).to_have_text(f"{women['approval_rate']:.1%}")
    console.check_layout()
    assert len(pd.read_csv(io.BytesIO(console.download("Rows as CSV")))) == 1000
    assert len(pd.read_parquet(io.BytesIO(console.download("Rows as Parquet")))) == 1000
    assert job["result"]["model_id"].encode() in console.download("Download the report")


def test_an_audit_words_small_costs_and_blank_groups_as_its_report_does(console):
    wide, http = document("wide"), console.server.http
    wide["features"][0]["max"] = 100_000
    dataset = upload(http, pd.DataFrame({"income": [10, 30], "housing": "own", "region": ["north", None]}))
    job = submit(http, "audits", model=register(http, wide), dataset=dataset, by="region")
    console.open(f"job/{job}", "Audit of wide")
    console.sees("Download the report")
    costs = console.page.locator("[data-label='Mean cost'] .estimate > span").all_inner_texts()
    groups = console.page.locator("tbody th").all_inner_texts()
    assert (groups, costs) == (["Everyone", "north", "(not recorded)"], ["0.00031", "0.00041", "0.00021"])
    report = console.download("Download the report").decode()
    assert all(text in report for text in (*costs, "(not recorded)"))


def test_a_running_job_shows_progress_and_is_cancelled(console):
    http = console.server.http
    dataset = upload(http, pd.DataFrame(HARD_CALL["applicants"] * 50))
    submit(http, "audits", model=register(http, hard_document("slow")), dataset=dataset, time_limit=0.5)
    console.open("jobs", "Jobs")
    expect(console.page.get_by_role("progressbar")).to_be_visible()
    console.check_layout()
    console.press("Audit")
    expect(console.page.get_by_text("of 50 rows done")).not_to_have_text("0 of 50 rows done.")
    console.press("Cancel this job")
    assert console.ended_job()["state"] == "cancelled"
    console.sees("This job was stopped")
    assert http.get(f"/v1/jobs/{console.page.url.rpartition('/')[2]}/report").status_code == 409


def test_a_waiting_job_outlasts_an_outage_and_shows_its_failure(keyless):
    console, page = keyless, keyless.page
    console.open("jobs", "Jobs")
    console.sees("No jobs yet")
    console.press("Start an audit")
    console.field("Model").select_option(label="mortgage")
    console.field("Table of applicants").select_option(console.server.dataset)
    console.press("Start the audit")
    console.sees("It starts when a worker is free.")
    held = []
    page.route("**/v1/jobs/*", lambda route: held.append(route))
    page.route("**/v1/jobs/*", lambda route: route.abort(), times=1)
    console.expect_fault("ERR_FAILED")
    console.sees("Still trying")
    wait_for(lambda: page.wait_for_timeout(20) or held)
    failed = {"state": "failed", "error": {"code": "internal", "message": "the disk is full.", "field": None}}
    held[0].fulfill(json=held[0].fetch().json() | failed)
    expect(page.get_by_role("alert")).to_have_text("The disk is full.")


def test_a_training_from_a_drafted_table(console):
    frame = mortgage_applicants(200, seed=2).assign(loan_id=range(200))
    frame["trustworthy"] = frame["credit_score"] > 600
    console.open("train", "Train a model")
    attach(console.field("Upload a table"), "loans.csv", frame.to_csv(index=False).encode())
    console.choose_outcomes("trustworthy")
    score = console.page.get_by_role("group", name="credit_score")
    console.field("In a plan", score).select_option("increase")
    aims = console.field("Besides accuracy, aim for")
    assert set(aims.evaluate("select => [...select.options].map((option) => option.value)")) == set(OBJECTIVES)
    aims.select_option("burden")
    console.field("Name").fill("gentle")
    console.page.get_by_text("More options").click()
    console.field("Restarts").fill("2")
    console.check_layout()
    console.press("Start the training")
    job = console.ended_job()
    assert [f["name"] for f in job["request"]["features"]] == ["gender", "age", "credit_available", "credit_score"]
    console.sees("Registered as gentle")
    console.sees(f"{job['result']['figures']['trained']['burden']:.3f}")
    console.check_layout()
    assert b"gentle" in console.download("Download the report")


def test_an_adjustment_is_compared_with_its_original(console):
    page = console.page
    model = register(console.server.http, mortgage_document() | {"name": "plain", "approve_if": "score > 0"})
    console.open(f"adjust/{model}", "Adjust a model")
    console.field("Table of applicants").select_option(console.server.dataset)
    page.get_by_label("Baseline: unaware").check()
    console.expect_fault(422)
    console.press("Start the adjustment")
    expect(console.field("Column of true outcomes")).to_be_focused()
    page.get_by_label("Counterfactual fairness").check()
    console.press("Start the adjustment")
    console.sees("Registered as plain-cf")
    console.check_layout()
    console.press("Compare it")
    console.field("Table of applicants").select_option(console.server.dataset)
    console.choose_outcomes("trustworthy")
    console.check_layout()
    console.press("Compare")
    result = console.ended_job()["result"]
    for choice, entries in (("own cut-off", result["own_cutoff"]), ("All approving", result["equal_approval"])):
        page.get_by_label(choice).check()
        expect(page.locator(".point")).to_have_count(2)
        accuracies = [f"{1 - entry['balanced_loss']:.1%}" for entry in entries]
        expect(page.locator("[data-label=Accuracy] .estimate > span")).to_have_text(accuracies)
        plotted = page.evaluate(_READ_OFF_THE_AXES)
        assert plotted == [pytest.approx([e["burden"], 100 * (1 - e["balanced_loss"])], rel=1e-4) for e in entries]
    console.check_layout()


_READ_OFF_THE_AXES = """() => [...document.querySelectorAll(".point circle:first-of-type")].map((dot) =>
    [["x", "middle"], ["y", "end"]].map(([axis, anchor]) => {
        const [[a, p], [b, q]] = [...document.querySelectorAll(`.mark[text-anchor=${anchor}]`)]
            .map((mark) => [parseFloat(mark.textContent), Number(mark.getAttribute(axis))]);
        return a + (b - a) * (dot.getAttribute(`c${axis}`) - p) / (q - p);
    }))"""


def test_jobs_started_elsewhere_are_read_until_their_table_is_deleted(console):
    http = console.server.http
    dataset = http.post("/v1/datasets", files={"file": ("brief.csv", mortgage_applicants(50).to_csv())}).json()["id"]
    applicant = http.get("/v1/outlines/mortgage").json()["example"] | {"reference": "A-1"}
    assert http.post("/v1/models/mortgage/recommendations", json={"applicants": [applicant]}).is_success
    drift = submit(http, "drift-checks", model="mortgage")
    fit = submit(http, "causal-fits", model="mortgage", dataset=dataset, causes={"credit_score": ["age"]})
    for job, heading, text in ((drift, "Drift check", "gender: female"), (fit, "Causal fit", "Fitted on 50 rows")):
        console.open(f"job/{job}", f"{heading} of mortgage")
        console.sees(text)
        console.check_layout()
    console.open("tables", "Tables")
    console.expect_fault("Delete “brief.csv” for good")
    console.page.locator("tr", has_text="brief.csv").get_by_role("button", name="Delete").click()
    expect(console.page.get_by_text("brief.csv")).to_have_count(0)
    console.open(f"job/{fit}", "Causal fit of mortgage")
    console.sees("It was deleted with its table.")
