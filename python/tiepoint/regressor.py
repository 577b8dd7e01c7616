"""`fit_regression` as a scikit-learn estimator."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin  # type: ignore[import-untyped]
from sklearn.exceptions import ConvergenceWarning  # type: ignore[import-untyped]
from sklearn.utils.validation import check_is_fitted, validate_data  # type: ignore[import-untyped]

from ._native import fit_regression


class RobustRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear regression that ignores outliers, with no threshold to choose.

    The parameters are the options of `fit_regression`; None keeps an option's default, and
    `random_state` is its `seed`. A pipeline has no place for a fit without a model, so where the
    rows show no consensus, `fit` warns and falls back on Huber's loss over all of them.

    After `fit`, there are `coef_`, `intercept_`, `inlier_mask_`, `threshold_`, `sigma_`,
    `method_`, and `status_`, which is that of the first attempt.
    """

    def __init__(
        self,
        *,
        method: str | None = None,
        threshold: float | None = None,
        sigma: float | None = None,
        alpha: float | None = None,
        max_trials: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.method = method
        self.threshold = threshold
        self.sigma = sigma
        self.alpha = alpha
        self.max_trials = max_trials
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> RobustRegressor:
        """Fits y to the columns of X. Raises ValueError if the rows cannot determine a fit."""
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=2)
        options: dict[str, Any] = self.get_params()
        options["seed"] = options.pop("random_state")
        found = fit_regression(X, y, **options)
        self.status_ = found.status
        if found.status == "no_consensus":
            message = "no linear model fits more rows than chance would; using Huber's loss on all"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
            options["method"] = "huber"
            found = fit_regression(X, y, **options)
        if found.coefficients is None or found.intercept is None:
            raise ValueError(
                f"X of shape {np.shape(X)} does not determine a fit ({found.status}); "
                "give more rows than columns, and a column that varies"
            )
        self.coef_ = found.coefficients
        self.intercept_ = found.intercept
        self.inlier_mask_ = found.inliers.copy()
        self.threshold_ = found.threshold
        self.sigma_ = found.sigma
        self.method_ = found.method
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """The fitted value of each row."""
        check_is_fitted(self)
        columns: NDArray[np.float64] = validate_data(self, X, reset=False, dtype=np.float64)
        return columns @ self.coef_ + self.intercept_
