"""Writes the sample tables and scans in assets/. Run it from the repository root."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
ASSETS = Path("assets")
rng = np.random.default_rng(0)

# The centre and the half sizes of a room and of three pieces of furniture, in metres.
BOXES = [
    ((0, 0, 1.25), (3, 2, 1.25)),
    ((-2.4, 1.2, 0.9), (0.4, 0.7, 0.9)),
    ((1.2, -0.9, 0.4), (0.8, 0.5, 0.4)),
    ((0.3, 1.5, 0.25), (0.5, 0.4, 0.25)),
]


def turn(degrees: float) -> Floats:
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]])


def write_flats() -> None:
    area = rng.uniform(25, 140, 120).round(1)
    price = (30_000 + 2500 * area + rng.normal(0, 9000, 120)).round(-2)
    wrong = rng.permutation(120)
    price[wrong[:6]] = 1
    price[wrong[6:9]] = 0
    price[wrong[9:13]] *= 10
    price[wrong[13:17]] /= 10
    rows = [f"Flat {i + 1},{a},{p:.0f}" for i, (a, p) in enumerate(zip(area, price, strict=True))]
    rows[40] = f"Flat 41,{area[40]},on request"
    (ASSETS / "flats.csv").write_text("name,area,price\n" + "\n".join(rows) + "\n")


def write_scan(name: str, position: tuple[float, float, float], degrees: float) -> None:
    """What a scanner at `position` sees, in its own frame, with 4 mm of noise in range."""
    rays = rng.normal(size=(7000, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    ranges = np.full(len(rays), np.inf)
    for centre, half in BOXES:
        ends = (np.add(centre, np.outer((-1, 1), half))[:, None] - position) / rays
        enter, leave = ends.min(0).max(1), ends.max(0).min(1)
        hit = np.where(enter > 0, enter, leave)
        ranges = np.where((enter < leave) & (hit > 0), np.minimum(ranges, hit), ranges)
    points = rays * (ranges + rng.normal(0, 0.004, len(rays)))[:, None] @ turn(degrees)
    fields = "".join(f"property float {axis}\n" for axis in "xyz")
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{fields}"
    (ASSETS / name).write_bytes(f"{header}end_header\n".encode() + points.astype("<f4").tobytes())


def write_markers() -> None:
    """Surveyed points, as a second survey and a camera see them. Every fifth row is mismatched."""
    world = rng.uniform((-2, -2, 4), (2, 2, 8), (30, 3))
    seen = world @ turn(20).T + (0.5, -0.2, 1)
    seen[::5] = np.roll(seen[::5], 1, axis=0)
    pixels = 900 * seen[:, :2] / seen[:, 2:] + (479.5, 359.5) + rng.normal(0, 0.3, (30, 2))
    again = seen + rng.normal(0, 0.002, (30, 3))
    for name, header, side in (
        ("marker-pairs.csv", "x1,y1,z1,x2,y2,z2", again),
        ("marker-pixels.csv", "x,y,z,u,v", pixels),
    ):
        np.savetxt(ASSETS / name, np.c_[world, side], "%.4f", ",", header=header, comments="")


write_flats()
write_scan("room-a.ply", (-0.8, -0.4, 1.4), 0)
write_scan("room-b.ply", (0.2, 0.1, 1.4), 40)
write_markers()
