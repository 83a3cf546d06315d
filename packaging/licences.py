#!/usr/bin/env python3
"""Prints the licences of the crates that are linked into the command and the driver."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LEGAL_NAMES = ("LICEN", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE")
PREFACE = """\
Beside cranecl's own code, its programs hold Rust's standard library (MIT OR Apache-2.0, copyright the Rust Project
Contributors) and the crates below. Each text follows the crates that came with it. A crate that came with none is
under the standard text of the licence that it names, which is among the others here.
"""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, text=True)


def notices(target: str) -> str:
    """The text for binaries that were built for `target`."""
    options = "--package cranecl-cli --package cranecl-icd --edges normal,no-proc-macro --prefix none --format {p}"
    linked = {tuple(line.split()[:2]) for line in cargo("tree", "--target", target, *options.split()).splitlines()}
    crates_by_text: defaultdict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo("metadata", "--format-version=1", "--filter-platform", target))["packages"]:
        if crate["source"] is None or (crate["name"], f"v{crate['version']}") not in linked:
            continue
        files = [it for it in Path(crate["manifest_path"]).parent.iterdir() if it.name.upper().startswith(LEGAL_NAMES)]
        files = [file for it in files for file in (it.iterdir() if it.is_dir() else [it])]
        credit = "By " + (", ".join(crate["authors"]) or f"the authors of {crate['name']}")
        for text in {file.read_text("utf-8").strip() for file in files} or {credit}:
            crates_by_text[text].append(f"{crate['name']} {crate['version']} ({crate['license']})")
    sections = sorted(("\n".join(crates), text) for text, crates in crates_by_text.items())
    return PREFACE + "".join(f"\n{'=' * 79}\n{crates}\n{'-' * 79}\n{text}\n" for crates, text in sections)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", default="host-tuple", help="a target of Rust; this machine's by default")
    sys.stdout.buffer.write(notices(parser.parse_args().target).encode())
