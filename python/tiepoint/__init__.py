"""Robust geometry from photos and noisy data."""

from ._native import (
    AbsolutePoseEstimate,
    Estimate,
    MatrixEstimate,
    Pose,
    RelativePoseEstimate,
    __version__,
    chi_squared_gate,
    find_absolute_pose,
    find_affine,
    find_fundamental,
    find_homography,
    find_relative_pose,
    find_similarity,
    required_trials,
    triangulate,
)

__all__ = [
    "AbsolutePoseEstimate",
    "Estimate",
    "MatrixEstimate",
    "Pose",
    "RelativePoseEstimate",
    "__version__",
    "chi_squared_gate",
    "find_absolute_pose",
    "find_affine",
    "find_fundamental",
    "find_homography",
    "find_relative_pose",
    "find_similarity",
    "required_trials",
    "triangulate",
]
