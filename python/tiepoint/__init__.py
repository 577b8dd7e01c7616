"""Robust geometry from photos and noisy data."""

from typing import TYPE_CHECKING

from ._native import (
    AbsolutePoseEstimate,
    Estimate,
    HyperplaneEstimate,
    MatrixEstimate,
    Pose,
    RegressionEstimate,
    RelativePoseEstimate,
    RigidEstimate,
    __version__,
    chi_squared_gate,
    find_absolute_pose,
    find_affine,
    find_fundamental,
    find_homography,
    find_relative_pose,
    find_rigid,
    find_similarity,
    fit_hyperplane,
    fit_regression,
    required_trials,
    triangulate,
)
from .clouds import Planes, Registration, find_planes, read_cloud, register_clouds

if TYPE_CHECKING:
    from .regressor import RobustRegressor as RobustRegressor
else:

    def __getattr__(name: str) -> object:
        # scikit-learn is optional, and takes a second to import.
        if name == "RobustRegressor":
            from .regressor import RobustRegressor

            return RobustRegressor
        raise AttributeError(f"module 'tiepoint' has no attribute {name!r}")


__all__ = [
    "AbsolutePoseEstimate",
    "Estimate",
    "HyperplaneEstimate",
    "MatrixEstimate",
    "Planes",
    "Pose",
    "Registration",
    "RegressionEstimate",
    "RelativePoseEstimate",
    "RigidEstimate",
    "__version__",
    "chi_squared_gate",
    "find_absolute_pose",
    "find_affine",
    "find_fundamental",
    "find_homography",
    "find_planes",
    "find_relative_pose",
    "find_rigid",
    "find_similarity",
    "fit_hyperplane",
    "fit_regression",
    "read_cloud",
    "register_clouds",
    "required_trials",
    "triangulate",
]
