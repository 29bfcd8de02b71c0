"""DiCE, which searches around any model without proof: the time for one applicant, and the cost of its plans."""

from benchmarks.harness import heading
from benchmarks.peers.contest import compare_prices, german, race
from benchmarks.peers.environments import MODEL_LIBRARIES, Peer

PEER = Peer("dice", "DiCE", {"dice-ml": "0.12", "pandas": "3.1.2"} | MODEL_LIBRARIES)
APPLICANTS = 15


def compare(count: int) -> None:
    contest = german("forest", 100, 5)
    rows, spare = contest.denied(count)
    heading(f"DiCE: {contest.name}, all features free, median of {len(rows)} denied applicants")
    methods = PEER.ask(
        pipeline=contest.source,
        table=contest.table.to_dict("list"),
        labels=contest.labels.tolist(),
        numbers=list(contest.ranges),
        rows=rows,
        warm_up=spare[:1],
    )
    ours = contest.recommend(rows, spare)
    race("DiCE", ours, methods, at_least=100)
    prices = contest.prices(rows, ours)
    for method, theirs in methods.items():
        compare_prices(f"DiCE, {method}", prices, list(map(contest.price, rows, theirs.answers)))
