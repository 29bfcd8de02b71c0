"""Reading a model, and trying an applicant on it."""

import json

import pytest
from playwright.sync_api import expect

from tests.jobs.tools import register
from tests.service.samples import document, hard_document
from tests.web.console import PHONE
from wayin_service.api import examples

TRY = "Try an applicant"
FREEZE_CREDIT = "Cannot change this: Share of credit available"


@pytest.fixture
def console(keyless):
    return keyless


def verdict(console):
    return console.page.locator(".answer:not([aria-busy]) .verdict h2")


def test_a_model_is_shown_in_words_with_its_graph(console):
    console.open("", "Models")
    console.check_layout()
    console.press("mortgage")
    for text in ("The credit score is at least 660.", "The change in the age is at most 5.", "18 years to 75 years"):
        console.sees(text)
    graph = console.page.get_by_role("img", name="Causal graph")
    expect(graph.locator(".edge")).to_have_count(4)
    tops = [graph.locator("text", has_text=name).bounding_box()["y"] for name in ("Age", "Share of", "Credit score")]
    assert tops[0] < tops[1] < tops[2]
    console.check_layout()
    assert b'"weights"' in console.download("Download the document")


def test_a_downloaded_document_has_the_models_id(console):
    model = register(console.server.http, document("signed zero", bias=-0.0))
    console.open(f"model/{model}", "signed zero")
    assert register(console.server.http, json.loads(console.download("Download the document"))) == model


def test_the_answer_follows_each_edit(console):
    console.open("try/mortgage", TRY)
    expect(verdict(console)).to_have_text("Denied, but there is a way in")
    for label, value in (("Age (years)", "34"), ("Share of credit available", "0.42"), ("Credit score", "590")):
        console.field(label).fill(value)
    plan = console.page.locator(".plan").first
    expect(plan.locator(".does .values")).to_have_text("0.42 →  becomes 0.61")
    expect(plan.locator(".follows .values")).to_have_text("590 →  becomes 666")
    line, before, after = (plan.locator(f".does {part}").bounding_box() for part in (".line", ".before", ".after"))
    places = [(dot["x"] + dot["width"] / 2 - line["x"]) / line["width"] for dot in (before, after)]
    assert places == pytest.approx([(value - 0.045) / 0.945 for value in (0.42, 0.61)], abs=0.01)
    console.sees("The condition “credit_score >= 660” is not met")
    console.check_layout()

    console.field("Credit score").fill("")
    console.sees("Credit score: give a number.")
    expect(console.page.locator(".plan")).to_have_count(0)
    console.field("Credit score").fill("800")
    expect(verdict(console)).to_have_text("Approved")


def test_a_small_move_is_drawn_apart_and_in_full(console):
    wide = document("wide", bias=-1234.5)
    wide["features"][0] |= {"max": 10**6, "step": 0.001, "unit": "€"}
    console.open(f"try/{register(console.server.http, wide)}", TRY)
    console.field("Income (€)").fill("1000")
    expect(console.page.locator(".does .values")).to_have_text("€1,000 →  becomes €1,234.501")
    expect(console.page.locator(".ends span")).to_have_text(["€1,000", "€2,000"])


def test_alternatives_are_the_apis_own(console):
    model = register(console.server.http, examples.DOCUMENT)
    console.open(f"try/{model}", TRY)
    for label, value in (("Savings", "1000"), ("Amount", "9000"), ("Months", "36")):
        console.field(label).fill(value)
    body = {"applicants": [{"sex": "male", "savings": 1000, "amount": 9000, "months": 36}], "plans": 3}
    plans = console.server.http.post(f"/v1/models/{model}/recommendations", json=body).json()["results"][0]["plans"]
    assert len(plans) > 1
    expect(console.page.locator(".plan > p")).to_have_text([plan["sentence"] for plan in plans])


def test_cannot_change_this_by_keyboard_on_a_phone(console):
    page = console.page
    page.set_viewport_size(PHONE)
    console.open("model/mortgage", "mortgage")
    console.tab_to(console.link(TRY))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=TRY)).to_be_focused()
    expect(verdict(console)).to_be_attached()
    console.tab_to(page.get_by_role("checkbox", name=FREEZE_CREDIT))
    page.keyboard.press("Space")
    console.sees("There would be a way if the share of credit available were not frozen.")
    expect(page.get_by_role("status").filter(has_text="no allowed plan helps")).to_be_in_viewport()
    console.check_layout()
    console.tab_to(page.get_by_role("button", name="Allow changing"))
    page.keyboard.press("Enter")
    expect(verdict(console)).to_have_text("Denied, but there is a way in")
    expect(page.locator(".answer")).to_be_focused()
    console.tab_to(page.get_by_role("button", name=FREEZE_CREDIT).first)
    page.keyboard.press("Enter")
    expect(page.get_by_role("checkbox", name=FREEZE_CREDIT)).to_be_checked()


def test_a_late_answer_does_not_replace_a_newer_one(console):
    page, held = console.page, []
    console.open("try/mortgage", TRY)
    expect(verdict(console)).to_be_attached()
    page.route("**/recommendations", lambda route: held.append(route), times=1)
    with page.expect_request("**/recommendations"):
        page.get_by_role("checkbox", name=FREEZE_CREDIT).check()
    expect(page.locator(".answer")).to_have_attribute("aria-busy", "true")
    console.field("Credit score").fill("800")
    expect(verdict(console)).to_have_text("Approved")
    late = console.server.http.post(held[0].request.url, json=held[0].request.post_data_json).json()
    assert late["results"][0]["status"] == "no_recourse"
    held[0].fulfill(json=late)
    page.evaluate("fetch('healthz').then(() => null)")  # behind the late answer
    assert verdict(console).inner_text() == "Approved"


def test_running_out_of_time_is_not_called_no_recourse(console):
    def hurried(route):
        route.continue_(post_data=route.request.post_data_json | {"time_limit": 0.01})

    console.page.route("**/recommendations", hurried)
    console.open(f"try/{register(console.server.http, hard_document('hard'))}", TRY)
    expect(verdict(console)).to_have_text("Denied, and time ran out")
    with console.page.expect_request("**/recommendations"):
        console.press("Search for longer")


def test_an_applicant_is_taken_from_a_table(console):
    console.open("try/mortgage", TRY)
    console.page.get_by_text("Take one from a table").click()
    console.field("Table").select_option(console.server.dataset)
    console.field("Row").fill("999")
    console.expect_fault(422)
    console.press("Load")
    console.sees("give a row from 1 to 200")
    console.field("Row").fill("7")
    console.press("Load")
    stored = console.server.http.get(f"/v1/datasets/{console.server.dataset}/applicant?model=mortgage&row=7").json()
    expect(console.field("Credit score")).to_have_value(str(stored["applicant"]["credit_score"]))


def test_failures_say_what_happened_and_recover(console):
    console.expect_fault(404)
    console.open("model/mortgag", "This page could not be shown")
    console.sees("Did you mean 'mortgage'?")
    console.open("nowhere", "No such page")
    console.page.route("**/recommendations", lambda route: route.abort(), times=1)
    console.expect_fault("ERR_FAILED")
    console.open("try/mortgage", TRY)
    console.sees("Wayin did not answer.")
    console.press("Try again")
    expect(verdict(console)).to_have_text("Denied, but there is a way in")


def test_the_api_page_loads_only_from_the_server(console):
    console.open("", "Models")
    console.page.get_by_role("link", name="API").click()
    console.page.get_by_text("/v1/access").first.click()
    expect(console.page.get_by_role("button", name="Try it out")).to_be_visible()
