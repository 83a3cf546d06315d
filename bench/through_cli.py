"""Runs each workload through `cranecl run` with .npy files, and checks its answer."""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import suite
from launch import Image, Launch, Local


def command(source: Path, launch: Launch, scratch: Path) -> list[str]:
    words = ["run", str(source), "--kernel", launch.kernel, "--global", ",".join(map(str, launch.global_size))]
    if launch.local_size:
        words += ["--local", ",".join(map(str, launch.local_size))]
    for name, value in launch.arguments().items():
        if isinstance(value, Local):
            value = f"local:{value.nbytes}"
        elif isinstance(value, np.ndarray | Image):
            np.save(scratch / name, value.pixels if isinstance(value, Image) else value)
            value = f"@{scratch / name}.npy"
        words += ["--arg", f"{name}={value}"]
    return [*words, "--out", f"out={scratch / 'result.npy'}", *launch.options.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cranecl", help="the program to run")
    parser.add_argument("--flags", default="", help="further flags for every run, as --flags='...'")
    suite.add_options(parser)
    options = parser.parse_args()

    results = []
    for name, source, launch in suite.launches(options):
        with tempfile.TemporaryDirectory() as folder:
            words = [options.cranecl, *command(source, launch, Path(folder)), *shlex.split(options.flags)]
            run = subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)
            right = run.returncode == 0 and launch.is_right(np.load(Path(folder, "result.npy")))
        reason = run.stderr.strip()[:300] if run.returncode else "wrong answer"
        print(f"{name:22}{'ok' if right else f'FAILED {reason}'}")
        if right:
            print(run.stdout + run.stderr, end="")  # what --time and --explain say
        results.append(right)
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
