import numpy as np
import pytest
from scipy import stats

from wayin.audit import estimates
from wayin.audit.grouping import Grouping


def groups(count, size):
    return Grouping(tuple(map(str, range(count))), np.repeat(np.arange(count), size)), np.ones(count * size, bool)


@pytest.mark.parametrize("hits", [0, 1, 13, 40])
def test_a_share_has_wilsons_interval(hits):
    found = estimates.share(*groups(1, 40), np.arange(40) < hits).figure(0, 0.9)
    assert found["interval"] == pytest.approx(list(stats.binomtest(hits, 40).proportion_ci(0.9, "wilson")))


def test_a_mean_has_students_interval():
    values = np.random.default_rng(0).normal(size=12)
    found = estimates.mean(*groups(1, 12), values).figure(0, 0.95)
    assert found["interval"] == pytest.approx(list(stats.ttest_1samp(values, 0).confidence_interval()))


def test_a_few_rows_that_agree_are_no_certainty():
    assert estimates.mean(*groups(1, 5), np.zeros(5), within=(0, 1)).figure(0, 0.95)["interval"][1] > 0.4


@pytest.mark.parametrize("rates", [(0.3, 0.5), (0.4,) * 8])
def test_the_interval_of_the_widest_gap_covers_it(rates):
    """Among eight equal groups the widest gap in a sample is large, and an interval for that pair alone misses zero."""
    rng, (grouping, everyone), covered = np.random.default_rng(0), groups(len(rates), 100), []
    for _ in range(400):
        rate = estimates.share(grouping, everyone, rng.random(len(everyone)) < np.repeat(rates, 100))
        low, high = estimates.gap(rate, grouping.names, 0.95)["interval"]
        covered.append(low <= np.ptp(rates) <= high)
    assert 0.92 <= np.mean(covered) < 0.99


def test_the_intervals_of_a_ratio_and_of_a_midpoint_cover_them():
    rng, (grouping, everyone), covered = np.random.default_rng(0), groups(2, 150), []
    for _ in range(400):
        holds = rng.random(300) < np.repeat((0.3, 0.6), 150)
        ratio = estimates.ratio_to_highest(estimates.share(grouping, everyone, holds)).figure(0, 0.95)["interval"]
        halves = (estimates.share(Grouping.everyone(300), grouping.codes == half, holds) for half in (0, 1))
        middle = estimates.midway(*halves).figure(0, 0.95)["interval"]
        covered.append((ratio[0] <= 0.5 <= ratio[1], middle[0] <= 0.45 <= middle[1]))
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def test_the_samples_highest_group_may_not_be_the_populations():
    def intervals(*hits):
        rate = estimates.share(*groups(2, 40), np.concatenate([np.arange(40) < each for each in hits]))
        return [estimates.ratio_to_highest(rate).figure(group, 0.95)["interval"] for group in (0, 1)]

    top, other = intervals(20, 20)
    assert top == pytest.approx([other[0], 1]) and other[0] < 0.7
    assert intervals(35, 5)[0] == [1, 1]
