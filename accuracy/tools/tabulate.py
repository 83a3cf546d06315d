"""Puts the JSON of long `cranecl math` runs into `docs/accuracy.md` and the tests' worst inputs."""

import json
import struct
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent.parent
PAGE = ROOT / "docs/accuracy.md"
WORST_INPUTS = ROOT / "tests/accuracy/worst-inputs.txt"
MARK = "<!-- The rest is written by accuracy/tools/tabulate.py. -->\n"
TYPES = ("half", "float", "double")
GRADES = {"precise": "precise", "relaxed": "relaxed", "half": "half_", "native": "native_"}

Form = dict[str, Any]
# By function and grade, and then by type.
Forms = dict[tuple[str, str], dict[str, Form]]


def shortest(number: float | str, kind: str) -> str:
    """The fewest digits that read back as the same number of the type."""
    if isinstance(number, str) or kind == "double":
        return str(number)
    code = "e" if kind == "half" else "f"
    if abs(number) < 2**32 and number.is_integer():
        return str(int(number))
    texts = (f"{number:.{digits}g}" for digits in range(1, 10))
    largest = 65504 if kind == "half" else 3.4028235e38
    return next(
        t for t in texts if abs(float(t)) <= largest and struct.pack(code, float(t)) == struct.pack(code, number)
    )


def place(form: Form, kind: str) -> str:
    return ", ".join(shortest(number, kind) for number in form["worst_ulp_at"] or [])


def mark(form: Form) -> str:
    """A dagger for a search that was shorter than the page's method asks."""
    return "" if form["is_complete"] else "†"


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def table(*headings: str) -> list[str]:
    return [row(*headings), "|---" * len(headings) + "|"]


def precise_tables(forms: Forms) -> list[str]:
    lines = ["## Precise forms", "", *table("Function", "Limits", "`half`", "`float`", "at", "`double`", "at")]
    exact = defaultdict(list)
    for (name, grade), by_type in forms.items():
        if grade != "precise":
            continue
        if all(form["limit"] == "nearest" for form in by_type.values()):
            exact[", ".join(f"`{kind}`{mark(by_type[kind])}" for kind in TYPES if kind in by_type)].append(f"`{name}`")
            continue
        cells = [" / ".join(dict.fromkeys(by_type[kind]["limit"] for kind in TYPES if kind in by_type))]
        for kind in TYPES:
            form = by_type.get(kind)
            cells.append(f"{form['worst_ulp']:.2f}{mark(form)}" if form else "not searched")
            cells += [] if kind == "half" else [place(form, kind) if form else ""]
        lines.append(row(f"`{name}`", *cells))
    lines += ["", "## Exact and correctly rounded functions", "", *table("No wrong result in", "Functions")]
    return lines + [row(kinds, ", ".join(names)) for kinds, names in exact.items()]


def quick_table(forms: Forms) -> list[str]:
    lines = ["## Quicker forms", "", *table("Function", "Form", "Limit", "Worst error", "ULP", "at")]
    for (name, grade), by_type in forms.items():
        if grade != "precise":
            form = by_type["float"]
            absolute = f"{form['worst_absolute']:.1e} absolute" if "abs" in form["limit"] else ""
            cells = f"`{name}`", GRADES[grade], form["limit"], absolute, f"{form['worst_ulp']:.4g}{mark(form)}"
            lines.append(row(*cells, place(form, "float")))
    return lines


def main() -> None:
    found: Forms = defaultdict(dict)
    for path in sys.argv[1:]:
        for function in json.loads(Path(path).read_text(encoding="utf-8"))["functions"]:
            for form in function["forms"]:
                if form["past_limit"]:
                    sys.exit(f"{path}: {function['name']} is past its limit")
                can_sweep = function["type"] != "double" and function["arguments"] == 1
                form["is_complete"] = function["inputs"] == "exhaustive" if can_sweep else form["count"] >= 10**7
                found[function["name"], form["form"]][function["type"]] = form
    forms = dict(sorted(found.items()))
    text = "\n".join([*precise_tables(forms), "", *quick_table(forms)])
    PAGE.write_text(f"{PAGE.read_text(encoding='utf-8').partition(MARK)[0]}{MARK}\n{text}\n", encoding="utf-8")

    lines = ["# The input with the largest error that was found, by accuracy/tools/tabulate.py."]
    for (name, grade), by_type in forms.items():
        kinds = (kind for kind in TYPES if kind in by_type and by_type[kind]["worst_ulp_at"])
        lines += [f"{kind} {GRADES[grade]} {name}: {place(by_type[kind], kind)}" for kind in kinds]
    WORST_INPUTS.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
