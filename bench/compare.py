"""Times OpenCL drivers side by side. Ratios are the first driver's speed over the best of the others."""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import suite
from launch import Launch

BUILDS, ROUNDS, RUNS, SETTLING_SECONDS = 3, 5, 4, 0.5
MEASURES = {"run": "best_time", "compile": "compile_time", "first_ten": "first_ten", "settling": "mean_time"}


class Driver:
    """A worker process that sees one driver, given as NAME=LIBRARY[,VARIABLE=VALUE...]."""

    def __init__(self, spec: str, scratch: Path) -> None:
        first, *settings = spec.split(",")
        self.name, library = first.split("=")
        home = scratch / self.name
        home.mkdir()
        (home / "driver.icd").write_text(f"{Path(library).resolve()}\n")
        self.env = {
            **os.environ,
            "OCL_ICD_VENDORS": str(home),
            "XDG_CACHE_HOME": str(home),  # every build is cold
            "OPENBLAS_NUM_THREADS": "1",
            **dict(setting.split("=", 1) for setting in settings),
        }
        self.start()  # brings the library's files into the page cache
        self.process.communicate()
        self.start_up = self.start()
        self.memory = self.call("resident")

    def start(self) -> float:
        worker = [sys.executable, str(Path(__file__).with_name("worker.py"))]
        self.process = subprocess.Popen(worker, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return self.call("start")

    def call(self, method: str, *args: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        time.sleep(0.03)  # lets the previous driver's threads stop spinning
        pickle.dump((method, args), self.process.stdin)
        self.process.stdin.flush()
        try:
            answer = pickle.load(self.process.stdout)
        except EOFError:
            if method != "start":
                self.start()
            answer = RuntimeError("the process died")
        if isinstance(answer, Exception):
            raise answer
        return answer


def measure(drivers: list[Driver], source: str, launch: Launch) -> dict[str, dict[str, float]]:
    """The least seconds of each measure, for each driver that gives the right answer.

    The drivers take turns, so that the machine's drift touches all alike. The answer is checked
    on a new build and again at the end, when a driver may have recompiled.
    """
    build, run, check = ("compile_time",), ("best_time", RUNS), ("is_right",)
    warm_up = ("first_ten",), ("mean_time", SETTLING_SECONDS)
    steps: list[tuple] = [("load", source, launch), *[build] * BUILDS, check, *warm_up, *[run] * ROUNDS, check]
    answers = {driver: defaultdict[str, list](list) for driver in drivers}
    for step in steps:
        for driver in list(answers):
            try:
                answer = driver.call(*step)
                if answer is False:
                    raise RuntimeError("wrong answer")
                answers[driver][step[0]].append(answer)
            except RuntimeError as error:
                print(f"{driver.name}, {launch.kernel}: {error}", file=sys.stderr)
                del answers[driver]
    return {driver.name: {kind: min(got[call]) for kind, call in MEASURES.items()} for driver, got in answers.items()}


def ratio(seconds: dict[str, float], subject: str) -> float:
    """0 where the subject has no right answer, or nothing to compare with."""
    others = [value for name, value in seconds.items() if name != subject]
    return min(others) / seconds[subject] if subject in seconds and others else 0.0


def cells(seconds: dict[str, float], names: list[str], scale: float = 1e3) -> str:
    times = "".join(f"{seconds[name] * scale:10.2f}" if name in seconds else f"{'failed':>10}" for name in names)
    return f"{times}{ratio(seconds, names[0]):8.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="+", metavar="NAME=LIBRARY[,VARIABLE=VALUE...]")
    parser.add_argument("--json", type=Path, help="write the figures here too")
    suite.add_options(parser)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        drivers = [Driver(spec, Path(scratch)) for spec in options.drivers]
        names = [driver.name for driver in drivers]
        heading = "".join(f"{name:>10}" for name in names) + f"{'ratio':>9}"
        print(f"{'run ms | compile ms':22}{heading} |{heading}")
        report: dict[str, Any] = {kind: {} for kind in MEASURES}
        for name, path, launch in suite.launches(options):
            figures = measure(drivers, path.read_text(), launch)
            for kind in report:
                report[kind][name] = {driver: figure[kind] for driver, figure in figures.items()}
            print(f"{name:22}{cells(report['run'][name], names)} |{cells(report['compile'][name], names)}", flush=True)
        report["start_up"] = {driver.name: driver.start_up for driver in drivers}
        report["memory"] = {driver.name: driver.memory for driver in drivers}
        report["latency"] = {driver.name: driver.call("latency") for driver in drivers}

    print(f"{'start-up ms':22}{cells(report['start_up'], names)}")
    print(f"{'start-up memory MB':22}{cells(report['memory'], names, 1e-6)}")
    print(f"{'launch latency us':22}{cells(report['latency'], names, 1e6)}")
    if options.json:
        options.json.write_text(json.dumps(report, indent=1))
    for kind in MEASURES:
        for other in names[1:]:
            pairs = [row[other] / row[names[0]] for row in report[kind].values() if {other, names[0]} <= row.keys()]
            print(f"{kind}: {geometric_mean(pairs) if pairs else 0:.2f}x {other} (geometric mean of {len(pairs)})")
    sys.exit(any(names[0] not in row for row in report["run"].values()))


if __name__ == "__main__":
    main()
