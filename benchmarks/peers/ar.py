"""actionable-recourse, the integer program for linear models: the time for one applicant."""

from benchmarks.harness import heading
from benchmarks.peers.contest import compare_prices, german, race
from benchmarks.peers.environments import Peer

PINS = {"actionable-recourse": "1.0.1", "mip": "1.12.0", "numpy": "1.26.4", "pandas": "3.0.6", "scipy": "1.17.1"}
PEER = Peer("ar", "actionable-recourse", PINS)
APPLICANTS = 100
# Boxer and Neill's German features. The peer has no causes, so the duration is chosen instead of following the amount.
ACTIONS = {"age": "increase", "credit_amount": "any", "duration": "any"}


def compare(count: int) -> None:
    contest = german("logistic", columns=["sex", *ACTIONS], actions=ACTIONS)
    rows, spare = contest.denied(count)
    heading(f"actionable-recourse: {contest.name}, 3 free features, median of {len(rows)} denied applicants")
    theirs = PEER.ask(**contest.linear_terms(), actions=ACTIONS, rows=rows, warm_up=spare[:3])
    ours = contest.recommend(rows, spare)
    race(PEER.title, ours, {"CBC": theirs}, at_least=100)
    compare_prices(PEER.title, contest.prices(rows, ours), list(map(contest.price, rows, theirs.answers)))
