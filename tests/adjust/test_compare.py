import json

import numpy as np
import pytest

import wayin
from tests.adjust import reference
from tests.adjust.test_adjust import LINEAR, PEOPLE, adjusted, decided
from wayin import Control, InputError
from wayin.adjust.compare import CompareOptions, compare
from wayin.adjust.policy import approving
from wayin.audit.audit import AuditOptions, audit
from wayin.audit.terms import amended
from wayin.lowering.problem import lower


def test_each_line_is_the_audit_of_the_policy_that_it_states():
    problems, told = [LINEAR, *(adjusted(LINEAR, method, label="repaid").problem for method in ("cf", "ftu"))], []
    found = compare(problems, PEOPLE, CompareOptions(label="repaid"), Control(on_progress=told.append))
    assert sum(told) == 2 * 3 * len(PEOPLE) and found.exact and "NaN" not in json.dumps(found.to_json())
    assert found.to_frame().loc["equal", "approval_rate"].tolist() == pytest.approx([found.approval_rate] * 3, abs=0.01)
    assert found.own_cutoff[0] == found.equal_approval[0] and found.own_cutoff[2] != found.equal_approval[2]
    for problem, line in zip(problems * 2, found.own_cutoff + found.equal_approval, strict=True):
        stated = lower(amended(problem.document, approve_if=line["approve_if"]))
        truth = audit(stated, PEOPLE, AuditOptions(label="repaid")).summary
        for name in ("approval_rate", "balanced_loss", "coverage", "burden"):
            assert line[name] == truth["overall"][name]
        assert line["cost_gap"] == truth["gaps"]["mean_cost"]["value"]
        assert line["rho_cf"] == truth["fairness"]["rho_cf"]["f"]["value"]


@pytest.mark.parametrize(
    ("policy", "holds"),
    [
        ("probability < 1/4", lambda score: score < -np.log(3)),
        ("`debt` < 4 and (score >= 1 or (probability > 0.5 and housing == 'own'))", None),
        ("-1 < score <= 0.5 < debt", lambda score: (score > -1) & (score <= 0.5) & (PEOPLE["debt"] > 0.5)),
        ("not 0 > score", lambda score: score >= 0),
    ],
)
@pytest.mark.parametrize("wanted", [30, 150, 299])
def test_cut_offs_move_together_to_the_nearest_count(policy, holds, wanted):
    def tiered(score):
        return (PEOPLE["debt"] < 4) & ((score >= 1) | ((score > 0) & (PEOPLE["housing"] == "own")))

    problem = reference.problem(reference.classifier("linear"), policy)
    score = decided(problem).score
    nearest = min(abs((holds or tiered)(score - shift).sum() - wanted) for shift in np.arange(-6, 6, 0.0213))
    moved = approving(problem, decided(problem), wanted)
    assert abs(decided(moved).approved.sum() - wanted) <= nearest


def test_a_rate_out_of_reach_is_said():
    knockout = reference.problem(reference.classifier("linear"), "score > 0 and debt < 1", name="strict")
    found = compare([LINEAR, knockout], PEOPLE, CompareOptions(approval_rate=0.9))
    assert found.equal_approval[1]["approval_rate"] == (PEOPLE["debt"] < 1).mean()
    assert any(note.startswith("strict: No cut-off approves 90.0%") for note in found.notes)
    assert "burden" in repr(found)


def test_a_note_tells_two_versions_of_a_name_apart():
    knockout = lower(amended(LINEAR.document, approve_if="score > 0 and debt < 1"))
    found = compare([LINEAR, knockout], PEOPLE, CompareOptions(approval_rate=0.9))
    assert any(note.startswith(f"{LINEAR.document.name} ({knockout.document.id}): No cut") for note in found.notes)


def test_a_model_may_be_a_document_or_its_path(tmp_path):
    (model := wayin.Model(LINEAR)).save(path := tmp_path / "model.json")
    lines = wayin.compare([model, model.document, model.document.to_json(), path], PEOPLE).own_cutoff
    assert [line["model_id"] for line in lines] == [LINEAR.document.id] * 4


def test_a_fault_names_its_model():
    other = reference.problem(
        reference.classifier("linear"), name="wider", features=[*reference.FEATURES, {"name": "age", "type": "number"}]
    )
    with pytest.raises(InputError, match="for 'wider', the table has no column 'age'"):
        compare([LINEAR, other], PEOPLE, CompareOptions())
    with pytest.raises(InputError, match="give 1 to"):
        compare([], PEOPLE, CompareOptions())
