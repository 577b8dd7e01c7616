"""Draws docs/images/speed-accuracy.svg from the tables in docs/benchmarks.md. Needs matplotlib."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[1] / "docs"
SUITES = ("SIFT", "dirty SIFT", "ORB")
CELL = re.compile(r"([\d.]+) / [\d.]+% / ([\d.]+)")
MARKERS = {"Tiepoint": "*", "OpenCV": "o", "PoseLib": "s", "SupeRANSAC": "^"}


def tables() -> dict[str, dict[str, list[str]]]:
    """The cells of each method, under each third-level heading."""
    found = {}
    for section in (DOCS / "benchmarks.md").read_text().split("\n### ")[1:]:
        title, *lines = section.split("\n## ")[0].splitlines()
        rows = [line.strip("| ").split(" | ") for line in lines if CELL.search(line)]
        found[title] = {row[0].strip("*"): row[1:] for row in rows}
    return found


def main() -> None:
    problems = tables()
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "tiepoint"})
    figure, grid = plt.subplots(len(problems), len(SUITES), figsize=(11, 8), layout="constrained")
    for panels, (problem, methods) in zip(grid, problems.items(), strict=True):
        for column, (panel, suite) in enumerate(zip(panels, SUITES, strict=True)):
            for number, (method, cells) in enumerate(methods.items()):
                accuracy, milliseconds = map(float, CELL.findall(cells[column])[0])
                marker = MARKERS[method.split()[0]]
                size = 14 if number == 0 else 6
                panel.semilogx(milliseconds, accuracy, marker, ms=size, label=method)
            panel.set(title=f"{problem}, {suite}", xlabel="mean time (ms)", ylabel="mAA")
            panel.margins(0.12)
            panel.grid(alpha=0.3)
        panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(DOCS / "images/speed-accuracy.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
