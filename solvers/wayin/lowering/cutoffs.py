"""What a policy's cut-offs say about the scale and direction of its score."""

from __future__ import annotations

from wayin.model.conditions import ScoreTest
from wayin.model.document import Document
from wayin.model.expressions import read_policy

LARGEST_LOG_ODDS = 20  # odds of 500 million to one, beyond which a float64 probability loses the score's digits


def score_tests(document: Document) -> list[ScoreTest]:
    return [test for clause in read_policy(document) for test in clause.score_tests]


def is_in_points(document: Document) -> bool:
    """Whether the link is logistic but a cut-off such as 680 shows that the score is no log-odds."""
    is_far = (test.of == "score" and abs(test.limit) > LARGEST_LOG_ODDS for test in score_tests(document))
    return document.classifier.link == "logistic" and any(is_far)


def approves_low(document: Document) -> bool:
    """Whether the score measures risk."""
    tests = score_tests(document)
    return bool(tests) and not any(test.high for test in tests)
