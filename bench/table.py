"""Prints the workloads as a Markdown table, from the JSON that compare.py wrote."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("--shares", nargs="*", default=[], help="drivers to show as a share of the first one's speed")
    options = parser.parse_args()

    figures: dict[str, dict[str, dict[str, float]]] = json.loads(options.figures.read_text())
    subject, *others = next(iter(figures["run"].values()))
    peers = [name for name in others if name not in options.shares]
    headings = ["Run", *peers, "Ratio", "Compile", *peers, *options.shares]
    print("| Workload |", " | ".join(headings), "|")
    print("|---|" + "--:|" * len(headings))
    for workload, run in figures["run"].items():
        cells = [f"{1000 * run[name]:.2f}" for name in (subject, *peers)]
        cells.append(f"{min(run[name] for name in peers) / run[subject]:.2f}")
        cells += [f"{1000 * figures['compile'][workload][name]:.1f}" for name in (subject, *peers)]
        cells += [f"{run[subject] / run[name]:.2f}" for name in options.shares]
        print(f"| `{workload}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
