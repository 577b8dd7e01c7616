"""Robust geometry from photos and noisy data."""

from typing import TYPE_CHECKING

from . import cv
from ._native import (
    AbsolutePoseEstimate,
    Alignment,
    Estimate,
    HyperplaneEstimate,
    Matches,
    MatrixEstimate,
    PhotoMatrixEstimate,
    PhotoPoseEstimate,
    Pose,
    RegressionEstimate,
    RelativePoseEstimate,
    RigidEstimate,
    __version__,
    chi_squared_gate,
    exif_camera,
    find_absolute_pose,
    find_affine,
    find_fundamental,
    find_homography,
    find_relative_pose,
    find_rigid,
    find_similarity,
    fit_hyperplane,
    fit_regression,
    fundamental_between,
    homography_between,
    match,
    pose_between,
    read_camera,
    required_trials,
    triangulate,
)
from .batch import Refusal, find_many
from .clouds import Planes, Registration, find_planes, read_cloud, register_clouds
from .matching import AllMatches, match_all
from .panorama import LeftOut, Panorama, PlacedPhoto, stitch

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
    "Alignment",
    "AllMatches",
    "Estimate",
    "HyperplaneEstimate",
    "LeftOut",
    "Matches",
    "MatrixEstimate",
    "Panorama",
    "PhotoMatrixEstimate",
    "PhotoPoseEstimate",
    "PlacedPhoto",
    "Planes",
    "Pose",
    "Refusal",
    "Registration",
    "RegressionEstimate",
    "RelativePoseEstimate",
    "RigidEstimate",
    "__version__",
    "chi_squared_gate",
    "cv",
    "exif_camera",
    "find_absolute_pose",
    "find_affine",
    "find_fundamental",
    "find_homography",
    "find_many",
    "find_planes",
    "find_relative_pose",
    "find_rigid",
    "find_similarity",
    "fit_hyperplane",
    "fit_regression",
    "fundamental_between",
    "homography_between",
    "match",
    "match_all",
    "pose_between",
    "read_camera",
    "read_cloud",
    "register_clouds",
    "required_trials",
    "stitch",
    "triangulate",
]
