"""Draws docs/images/speed-accuracy.svg from the tables in docs/benchmarks.md. Needs matplotlib."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[1] / "docs"
SUITES = ("SIFT", "dirty SIFT", "ORB")
ROW = re.compile(r"\| (.+) \| \**(.+?)\** \| ([\d.]+) \| [\d.]+% \| ([\d.,]+) \|")
MARKERS = {"Tiepoint": "*", "OpenCV": "o", "PoseLib": "s", "SupeRANSAC": "^"}


def tables() -> dict[str, list[tuple[str, ...]]]:
    """The suite, method, mAA and mean time of each row, under each third-level heading."""
    sections = (DOCS / "benchmarks.md").read_text().split("\n### ")[1:]
    return {text.splitlines()[0]: ROW.findall(text.split("\n## ")[0]) for text in sections}


def main() -> None:
    problems = tables()
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "tiepoint"})
    figure, grid = plt.subplots(len(problems), len(SUITES), figsize=(11, 8), layout="constrained")
    for panels, (problem, rows) in zip(grid, problems.items(), strict=True):
        for panel, suite in zip(panels, SUITES, strict=True):
            for _, method, accuracy, mean in (row for row in rows if row[0] == suite):
                marker = MARKERS[method.split()[0]]
                size = 14 if method == "Tiepoint" else 6
                point = float(mean.replace(",", "")), float(accuracy)
                panel.semilogx(*point, marker, ms=size, label=method)
            panel.set(title=f"{problem}, {suite}", xlabel="mean time (ms)", ylabel="mAA")
            panel.margins(0.12)
            panel.grid(alpha=0.3)
        panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(DOCS / "images/speed-accuracy.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
