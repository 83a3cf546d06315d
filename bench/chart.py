"""Draws the speed of the first driver over each other one, from the JSON that compare.py wrote."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

TICKS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("chart", type=Path, help="an .svg or .png file")
    options = parser.parse_args()

    seconds: dict[str, dict[str, float]] = json.loads(options.figures.read_text())["run"]
    subject, *others = next(iter(seconds.values()))
    names = sorted(seconds, key=lambda name: seconds[name][others[0]] / seconds[name][subject])

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chart", "text.parse_math": False})
    figure, axes = plt.subplots(figsize=(7, 1.2 + 0.22 * len(names)), layout="constrained")
    for other, marker in zip(others, "osD^v", strict=False):
        ratios = [seconds[name][other] / seconds[name][subject] for name in names]
        axes.plot(ratios, names, marker, label=other)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}x" for tick in TICKS])
    axes.minorticks_off()
    axes.margins(y=0.02)
    axes.grid(alpha=0.3)
    axes.set_xlabel(f"Run speed of {subject} over each peer (left of the line it loses)")
    axes.legend(loc="lower right")
    figure.savefig(options.chart, metadata={"Date": None} if options.chart.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
