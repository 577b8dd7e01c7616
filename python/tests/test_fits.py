import pickle

import numpy as np
import pytest
import tiepoint


def line(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, rows)
    y = 1 + 0.5 * x + rng.normal(0, 0.1, rows)
    y[: rows // 4] += rng.uniform(2, 20, rows // 4)
    return x, y


def test_regression_takes_any_layout():
    x, y = line()
    found = tiepoint.fit_regression(x[:, None], y)
    assert found.method == "ransac" and found.probabilities is None
    assert found.coefficients == pytest.approx([0.5], abs=0.01)
    assert not found.inliers[:50].any() and found.inliers[50:].mean() > 0.95
    assert tiepoint.fit_regression(list(x), np.c_[y, x][:, :1]).intercept == found.intercept


def test_results_can_be_pickled():
    x, y = line()
    a = np.c_[x, y, x**2]
    for found, field in (
        (tiepoint.fit_regression(x, y, method="em"), "probabilities"),
        (tiepoint.fit_hyperplane(np.c_[x, y]), "normal"),
        (tiepoint.find_rigid(a, 2 * a + 1, scale=True), "matrix"),
    ):
        assert getattr(found, field) is not None
        assert np.array_equal(
            getattr(pickle.loads(pickle.dumps(found)), field), getattr(found, field)
        )


def test_rigid_matrix_holds_scale_and_shift():
    a = np.random.default_rng(0).random((20, 3))
    expected = np.diag([2.0, 2, 2, 1])
    expected[:3, 3] = 1
    assert tiepoint.find_rigid(a, 2 * a + 1, scale=True).matrix == pytest.approx(expected)


def test_no_structure_gives_no_model():
    found = tiepoint.fit_hyperplane(np.random.default_rng(0).random((100, 2)))
    assert not found and found.normal is None and found.status == "no_consensus"


def test_misuse_is_named():
    x, y = line()
    with pytest.raises(ValueError, match="y has 199"):
        tiepoint.fit_regression(x, y[1:])
    with pytest.raises(ValueError, match="hubert"):
        tiepoint.fit_regression(x, y, method="hubert")
    with pytest.raises(ValueError, match="normal"):
        tiepoint.fit_hyperplane(np.c_[x, y], within=5)


@pytest.mark.filterwarnings("ignore")
def test_regressor_meets_the_scikit_learn_contract():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    checks.check_estimator(tiepoint.RobustRegressor())


def test_regressor_works_in_a_pipeline():
    pytest.importorskip("sklearn")
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures

    x, y = line()
    model = make_pipeline(PolynomialFeatures(2), tiepoint.RobustRegressor())
    assert model.fit(x[:, None], y + x**2).predict([[4]]) == pytest.approx([19], abs=0.05)
