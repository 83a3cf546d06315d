"""Drives one OpenCL driver in a process of its own: pickled calls in, pickled answers out.

It calls the loader through ctypes, since a binding's own work would blur millisecond builds.
"""

import ctypes
import os
import pickle
import subprocess
import uuid
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from launch import Image, Launch, Local

LOADER = ctypes.CDLL("libOpenCL.so.1")
ALL_DEVICES, COPY_HOST_PTR, BUILD_LOG = c_uint64(0xFFFFFFFF), c_uint64(1 << 5), 0x1183
TO_SPIRV = Path(__file__).parent.parent / "tests/to-spirv"
RGBA_FLOAT = (c_uint * 2)(0x10B5, 0x10DE)


def call(name: str, *args: Any) -> None:
    if code := getattr(LOADER, name)(*args):
        raise RuntimeError(f"{name} returned {code}")


def create(name: str, *args: Any) -> c_void_p:
    function, code = getattr(LOADER, name), c_int()
    function.restype = c_void_p
    handle = function(*args, byref(code))
    if code.value:
        raise RuntimeError(f"{name} returned {code.value}")
    return c_void_p(handle)


def sizes(values: tuple[int, ...] | None) -> Any:
    return values and (c_size_t * len(values))(*values)


def address(array: np.ndarray) -> c_void_p:
    return array.ctypes.data_as(c_void_p)


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Worker:
    def __init__(self) -> None:
        self.memory: dict[str, c_void_p] = {}
        self.resident_before = resident_bytes()

    def start(self) -> float:
        """Seconds from loading the driver to a trivial kernel's result."""
        began = perf_counter()
        platform, self.device = c_void_p(), c_void_p()
        call("clGetPlatformIDs", 1, byref(platform), None)
        call("clGetDeviceIDs", platform, ALL_DEVICES, 1, byref(self.device), None)
        self.context = create("clCreateContext", None, 1, byref(self.device), None, None)
        self.queue = create("clCreateCommandQueue", self.context, self.device, c_uint64(0))
        self._load_trivial()
        self._run(self.whole)
        return perf_counter() - began

    def resident(self) -> float:
        """Bytes of memory that the process has gained since before the driver was loaded."""
        return resident_bytes() - self.resident_before

    def latency(self) -> float:
        """Median seconds to enqueue one work-item and wait for it."""
        self._load_trivial()
        return float(np.median([self._run(self.whole) for _ in range(5000)]))

    def load(self, source: str, launch: Launch) -> None:
        for handle in self.memory.values():
            call("clReleaseMemObject", handle)
        self.source, self.launch, self.memory = source, launch, {}
        group = launch.local_size or (min(launch.global_size[0], 64), 1, 1)[: len(launch.global_size)]
        self.whole = len(group), None, sizes(launch.global_size), sizes(launch.local_size)
        self.one_group = len(group), None, sizes(group), sizes(launch.local_size)
        for name, value in launch.arguments().items():
            if isinstance(value, Image):
                height, width, _ = value.pixels.shape
                shape = c_size_t(width), c_size_t(height), c_size_t(0)
                self.memory[name] = create(
                    "clCreateImage2D", self.context, COPY_HOST_PTR, RGBA_FLOAT, *shape, address(value.pixels)
                )
            elif isinstance(value, np.ndarray):
                value = np.ascontiguousarray(value)
                self.memory[name] = create(
                    "clCreateBuffer", self.context, COPY_HOST_PTR, c_size_t(value.nbytes), address(value)
                )

    def compile_time(self) -> float:
        """Seconds to build and launch one group, less that group's run: drivers may compile as late as a launch."""
        first = self._build() + self._run(self.one_group)
        again = min(self._run(self.one_group) for _ in range(3))  # one of these may compile too
        return first - again if first > again else first

    def first_ten(self) -> float:
        """Seconds to build and launch ten times, which includes any recompiling of a hot kernel."""
        return self._build() + sum(self._run(self.whole) for _ in range(10))

    def mean_time(self, seconds: float) -> float:
        """Mean seconds of the launches that fill `seconds`, with whatever the driver spends on tuning itself."""
        began, launches = perf_counter(), 0
        while perf_counter() - began < seconds:
            self._run(self.whole)
            launches += 1
        return (perf_counter() - began) / launches

    def best_time(self, runs: int) -> float:
        return min(self._run(self.whole) for _ in range(runs))

    def is_right(self) -> bool:
        """Clears `out`, launches, and checks it."""
        out = self.launch.arguments()["out"]
        whole = self.queue, self.memory["out"], 1, c_size_t(0), c_size_t(out.nbytes), address(out), 0, None, None
        call("clEnqueueWriteBuffer", *whole)
        self._run(self.whole)
        call("clEnqueueReadBuffer", *whole)
        return self.launch.is_right(out)

    def _build(self) -> float:
        name = f"{self.launch.kernel}_{uuid.uuid4().hex}"  # a new name, so that no cache can answer
        source = self.source.replace(f"void {self.launch.kernel}(", f"void {name}(").encode()
        if clang := os.environ.get("THROUGH_CLANG"):
            command = [str(TO_SPIRV), *clang.split(), *self.launch.options.split()]
            made = subprocess.run(command, input=source, capture_output=True, check=False)
            if made.returncode:
                raise RuntimeError("clang or llvm-spirv failed")
            began = perf_counter()
            program = create("clCreateProgramWithIL", self.context, made.stdout, c_size_t(len(made.stdout)))
        else:
            began = perf_counter()
            program = create("clCreateProgramWithSource", self.context, 1, byref(ctypes.c_char_p(source)), None)
        if LOADER.clBuildProgram(program, 0, None, self.launch.options.encode(), None, None):
            log = ctypes.create_string_buffer(1 << 20)
            call("clGetProgramBuildInfo", program, self.device, BUILD_LOG, c_size_t(len(log)), log, None)
            raise RuntimeError(log.value.decode()[:1000])
        self.kernel = create("clCreateKernel", program, name.encode())
        for index, (parameter, value) in enumerate(self.launch.args.items()):
            if parameter in self.memory:
                size = 8
                pointer: Any = byref(self.memory[parameter])
            else:
                size, pointer = value.nbytes, None if isinstance(value, Local) else value.tobytes()
            call("clSetKernelArg", self.kernel, index, c_size_t(size), pointer)
        return perf_counter() - began

    def _load_trivial(self) -> None:
        self.load(
            "kernel void k(global int *out) { *out = 1; }",
            Launch("k", (1,), None, {"out": None}, np.array([1], np.int32)),
        )
        self._build()

    def _run(self, ndrange: tuple) -> float:
        began = perf_counter()
        call("clEnqueueNDRangeKernel", self.queue, self.kernel, *ndrange, 0, None, None)
        call("clFinish", self.queue)
        return perf_counter() - began


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a driver prints must not mix with the answers
    calls = os.fdopen(0, "rb")
    worker = Worker()
    while calls.peek(1):
        method, args = pickle.load(calls)
        try:
            answer = getattr(worker, method)(*args)
        except RuntimeError as error:
            answer = error
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
