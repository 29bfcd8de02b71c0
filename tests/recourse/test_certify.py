import json

import pytest
from pysat.formula import CNF
from pysat.solvers import Solver

import wayin
from tests.recourse.reference import APPLICANTS, lender, linear, number
from wayin.model.options import Options
from wayin.recourse.certify import certify


def model():
    return linear([number("x"), number("y")], {"x": 3, "y": 2}, "score > 33")


@pytest.mark.parametrize(
    ("options", "claim", "below"), [({}, "optimal", 0.5), ({"freeze": ["x"]}, "no_recourse", None)]
)
def test_the_answer_comes_with_an_unsatisfiable_formula(options, claim, below):
    certified = certify(model().problem, {"x": 1, "y": 1}, Options.parse(options | {"time_limit": 60}))
    answer = json.loads(json.dumps(certified.to_json()))
    assert (answer["claim"], answer["below"]) == (claim, below and pytest.approx(below))
    assert answer["result"] == model().recommend({"x": 1, "y": 1}, **options)[0].to_json()
    assert answer["proof"].splitlines()[-1] == "0"
    with Solver(bootstrap_with=CNF(from_string=answer["formula"]).clauses, name="glucose4") as solver:
        assert not solver.solve()


@pytest.mark.parametrize(
    ("applicants", "options", "words"),
    [
        ({"x": 9, "y": 9}, {}, "nothing to prove"),
        ([{"x": 1, "y": 1}] * 2, {}, "one applicant"),
        ({"x": 1, "y": 1}, {"time_limit": 1e-9}, "allow more time"),
    ],
)
def test_what_cannot_be_proved_is_refused(applicants, options, words):
    with pytest.raises(wayin.InputError, match=words):
        certify(model().problem, applicants, Options.parse(options))


def test_a_model_that_sat_cannot_solve_is_refused():
    with pytest.raises(wayin.InputError, match="only 'sat' writes proofs"):
        certify(wayin.load(lender()).problem, APPLICANTS[0], Options())
