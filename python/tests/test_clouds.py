import pickle
from pathlib import Path

import numpy as np
import pytest
import tiepoint

ASSETS = Path(__file__).parents[2] / "assets"


def test_scans_are_registered():
    a, b = (tiepoint.read_cloud(ASSETS / f"room-{name}.ply") for name in "ab")
    found = pickle.loads(pickle.dumps(tiepoint.register_clouds(b, a)))
    assert found.ok and found.overlap > 0.7
    assert found.matrix[:, 3] == pytest.approx([1, 0.5, 0, 1], abs=0.003)


def test_a_few_points_are_not_a_scan():
    found = tiepoint.register_clouds(np.eye(3), np.eye(3))
    assert not found and found.status == "too_few_points" and found.matrix is None


def test_planes_are_labelled():
    points = tiepoint.read_cloud(ASSETS / "room-a.ply")
    found = tiepoint.find_planes(points, 2, normal=(0, 0, 1))
    assert [plane.offset for plane in found.planes] == pytest.approx([-1.1, 1.4], abs=0.002)
    assert points[found.labels == 2, 2] == pytest.approx(-1.4, abs=0.02)


def test_bad_lines_and_files_are_named(tmp_path):
    path = tmp_path / "scan.xyz"
    path.write_text("1 2 3\n4 x 6\n7 8 9\n")
    with pytest.warns(UserWarning, match="line 2"):
        assert tiepoint.read_cloud(path).shape == (3, 3)
    with pytest.raises(OSError, match="missing.ply"):
        tiepoint.read_cloud(tmp_path / "missing.ply")
