import pytest

from experiments import wang_sridhar_blei as supplement


@pytest.mark.parametrize("name", ["compas", "german"])
def test_the_theorems_hold_on_held_out_rows(shared, name):
    study = getattr(supplement, name)(shared / "data")
    results = supplement.run(study, 1)
    size = results.abs().groupby("model").max()
    for rho, fair in (("rho_eco", ["FTU", "eco"]), ("rho_cf", ["FairLearning", "cf"])):
        assert size.loc[fair, [f"{rho}_value", f"{rho}_deviation"]].max(axis=None) < 1e-12
        assert size.drop(fair)[f"{rho}_value"].min() > 1e-3
    assert supplement.markdown(study, results).count("| 0 (0) ") == 8
