"""Times the linear fits beside scikit-learn's RANSACRegressor, on generated rows.

PYTHONPATH=build/python python bench/fits.py [PROGRAM]

Given the path of the tiepoint program, it also times that on a table of a million rows.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import tiepoint
from numpy.typing import NDArray

with suppress(ImportError):  # width.py uses the generator without it.
    from sklearn.linear_model import RANSACRegressor  # type: ignore[import-untyped]

Floats = NDArray[np.float64]


def rows(count: int, columns: int, outliers: float, seed: int) -> tuple[Floats, Floats]:
    """y = 1 + sum(x) / 2 with noise of 0.3, and a share of rows that are far off."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, (count, columns))
    y = 1 + x.sum(1) / 2 + rng.normal(0, 0.3, count)
    return x, y + (rng.random(count) < outliers) * rng.uniform(-30, 60, count)


def ours(x: Floats, y: Floats) -> Floats | None:
    return tiepoint.fit_regression(x, y).coefficients


def theirs(x: Floats, y: Floats) -> Floats | None:
    return np.asarray(RANSACRegressor(random_state=0).fit(x, y).estimator_.coef_)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(count: int, columns: int, outliers: float) -> None:
    sets = [rows(count, columns, outliers, seed) for seed in range(60 if count < 1e4 else 8)]
    times, errors = [], []
    for fit in (ours, theirs):
        times.append(1e3 * np.mean([seconds(partial(fit, *data)) for data in sets]))
        slopes = np.array([fit(*data) for data in sets])
        errors.append(np.sqrt(np.mean((slopes - 0.5) ** 2)))
    print(
        f"| {count:,} | {columns} | {outliers:.0%} | {times[0]:.2f} | {times[1]:.1f} "
        f"| {times[1] / times[0]:.0f}x | {errors[0]:.2g} | {errors[1]:.2g} |"
    )


def time_command(program: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        table = np.column_stack(rows(1_000_000, 1, 0.3, 0))
        np.savetxt(path, table, "%.6f", ",", header="x,y", comments="")
        words = [program, "fit", "line", str(path), "--y", "y"]
        run = partial(subprocess.run, check=True, capture_output=True)
        for name, work in (
            ("tiepoint --version", partial(run, [program, "--version"])),
            ("tiepoint fit line", partial(run, words)),
            ("the same with -o", partial(run, [*words, "-o", f"{folder}/out.csv"])),
            ("numpy.loadtxt alone", partial(np.loadtxt, path, delimiter=",", skiprows=1)),
        ):
            print(f"{name}: {1e3 * seconds(work):.0f} ms")


if __name__ == "__main__":
    print("| rows | columns | outliers | ms | scikit-learn ms | ratio | slope error | theirs |")
    for count in (200, 100_000):
        for columns, outliers in ((1, 0.0), (1, 0.3), (5, 0.3)):
            compare(count, columns, outliers)
    if len(sys.argv) > 1:
        time_command(sys.argv[1])
