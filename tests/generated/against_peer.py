#!/usr/bin/env python3
"""Run a folder of generated kernel files on an OpenCL driver, and list those that give other results there.

The files hold the interpreter's results, so this tests the front end and the builtins that all our modes share.
OCL_ICD_VENDORS selects the driver. It needs pyopencl.
"""

import argparse
import signal
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path

import numpy as np
import pyopencl as cl

PATIENCE_SECONDS = 60

Section = list[tuple[str, str]]


def sections(text: str) -> list[Section]:
    """The settings in a file's header: those of the whole file, then those of each launch."""
    header = text.partition("/*!")[2].replace("\\\n", " ")
    lines = [[line.partition(": ") for line in part.splitlines()] for part in header.split("[test]")]
    return [[(key, value) for key, colon, value in part if colon] for part in lines]


def argument(text: str) -> np.ndarray:
    """The value in `2 int -4`, `0 buffer uint[3] 5 6 7` or `0 buffer uint[3] repeat 0`."""
    _, kind, *rest = text.replace("repeat", "").split()
    if kind == "int":
        return np.array(rest[0], np.int32)
    return np.resize(np.array(rest[1:], np.uint32), int(rest[0].removeprefix("uint[").removesuffix("]")))


@cache
def context() -> cl.Context:
    return cl.Context(cl.get_platforms()[0].get_devices()[:1])


def difference(kernel: cl.Kernel, launch: Section) -> str | None:
    queue, settings = cl.CommandQueue(context()), dict(launch)
    global_size, local_size, offset = (
        tuple(map(int, settings[key].split()))[: int(settings["dimensions"])]
        for key in ("global_size", "local_size", "global_offset")
    )
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    inputs = (argument(value) for key, value in launch if key == "arg_in")
    arguments = [cl.Buffer(context(), flags, hostbuf=it) if it.ndim else it[()] for it in inputs]
    for index, value in enumerate(arguments):
        kernel.set_arg(index, value)
    cl.enqueue_nd_range_kernel(queue, kernel, global_size, local_size, offset)
    for index, expected in enumerate(argument(value) for key, value in launch if key == "arg_out"):
        got = np.empty_like(expected)
        cl.enqueue_copy(queue, got, arguments[index])
        for word in np.flatnonzero(got != expected):
            return f"{settings['name']}: word {word} of argument {index} is {got[word]}, not {expected[word]}"
    return None


def complaint(path: Path, options: str) -> str | None:
    # The alarm ends this process if the driver hangs.
    signal.alarm(PATIENCE_SECONDS)
    text = path.read_text()
    config, *launches = sections(text)
    try:
        program = cl.Program(context(), text)
        program.build(f"{dict(config)['build_options']} {options}", cache_dir=False)
        kernel = cl.Kernel(program, dict(config)["kernel_name"])
        return next(filter(None, (difference(kernel, launch) for launch in launches)), None)
    except cl.Error as error:
        return str(error)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--optimize", action="store_true", help="let the driver optimize, which takes longer")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cl.CompilerWarning)
    options = "-cl-std=CL1.2" + ("" if arguments.optimize else " -cl-opt-disable")
    paths = sorted(arguments.folder.glob("*.cl"))
    if not paths:
        parser.error(f"{arguments.folder} holds no kernel file")
    # Loading a driver costs more than a kernel does, so one process serves until the driver ends it.
    worker, agreed = ProcessPoolExecutor(1), 0
    for path in paths:
        try:
            found = worker.submit(complaint, path, options).result()
        except BrokenProcessPool:
            worker, found = ProcessPoolExecutor(1), "the driver crashed or hung"
        if found:
            print(f"{path}: {found}", flush=True)
        agreed += not found
    print(f"{agreed} of {len(paths)} agree")
    return int(agreed < len(paths))


if __name__ == "__main__":
    sys.exit(main())
