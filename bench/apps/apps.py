#!/usr/bin/env python3
"""Times applications that other people wrote on whichever OpenCL driver is selected, and checks their answers.

    pip install -r requirements.txt
    OCL_ICD_VENDORS=FOLDER python apps.py [--only opencv,boost] [--json figures.json]

FOLDER must name one driver. Each application runs in a process of its own, with empty caches. For each workload,
`cold` is the seconds of its set-up and first call (building included, Python's imports not), and `steady` those of
its best later call. The first and the last answer are compared with one that was computed without OpenCL (or, where
there is none, tested for a property). It needs C and C++ compilers, and Debian's opencl-headers, libclblast1 and
libboost-dev.
"""

import argparse
import ctypes
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Run = Callable[[], Any]
Check = Callable[[Any], None]
Case = tuple[str, Run, Check]
App = Callable[[], Iterator[Case]]
Row = dict[str, Any]

APPS: dict[str, tuple[App, tuple[str, ...]]] = {}
CONTEXTS: list[Any] = []  # Intel's runtime refuses a context that only its queue keeps alive


def app(*modules: str) -> Callable[[App], App]:
    """Registers a generator of (name, run, check). `run` waits for its work, and `check` takes what it returned."""

    def register(function: App) -> App:
        APPS[function.__name__] = (function, modules)
        return function

    return register


def noise(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).random(shape, dtype=np.float32)


def blobs(*shape: int) -> Any:
    """A smooth random picture or volume, with values from 0 to 1."""
    from scipy import ndimage

    smooth = ndimage.gaussian_filter(noise(*shape), 3)
    return (smooth - smooth.min()) / np.ptp(smooth)


def close(got: Any, wanted: Any, tolerance: float = 1e-4, outliers: float = 0.0) -> None:
    """Fails if more than the share `outliers` differ by over `tolerance` times the greatest wanted magnitude."""
    got, wanted = np.asarray(got) * 1.0, np.asarray(wanted) * 1.0
    assert got.shape == wanted.shape, f"shape {got.shape}, not {wanted.shape}"
    error = np.abs(got - wanted) / (np.abs(wanted).max() or 1)
    wrong = np.mean(~(error <= tolerance))
    assert wrong <= outliers, f"{wrong:.3%} wrong, the worst by {error.max():.3g}"


def new_queue() -> Any:
    import pyopencl as cl

    CONTEXTS.append(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
    return cl.CommandQueue(CONTEXTS[-1])


def finished(queue: Any, function: Run) -> Run:
    def run() -> Any:
        result = function()
        queue.finish()
        return result

    return run


@app("pyopencl.algorithm", "pyopencl.bitonic_sort", "pyopencl.clmath", "pyopencl.clrandom")
def pyopencl() -> Iterator[Case]:
    import pyopencl.array as cla
    from pyopencl import algorithm, bitonic_sort, clmath, clrandom, elementwise, tools

    queue = new_queue()
    pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
    x, y = noise(1 << 21), noise(1 << 21, seed=1)
    keys = (x * 65536).astype(np.int32)
    dx, dy, dkeys = (cla.to_device(queue, a, allocator=pool) for a in (x, y, keys))
    few, out = dkeys[: 1 << 17], cla.empty_like(dx)

    def case(name: str, function: Run, check: Check) -> Case:
        return name, finished(queue, function), check

    yield case("axpy", lambda: 2 * dx + dy, lambda r: close(r.get(), 2 * x + y))
    yield case("sin_exp", lambda: clmath.sin(clmath.exp(dx)), lambda r: close(r.get(), np.sin(np.exp(x))))
    fused = elementwise.ElementwiseKernel(
        queue.context, "float *z, float *x, float *y", "z[i] = x[i] > y[i] ? sqrt(x[i]) : log(1 + y[i])"
    )
    wanted = np.where(x > y, np.sqrt(x), np.log1p(y))
    yield case("elementwise", lambda: fused(out, dx, dy), lambda _: close(out.get(), wanted))
    yield case("dot", lambda: cla.dot(dx, dy), lambda r: close(r.get(), x.astype(float) @ y))
    yield case("max", lambda: cla.max(dx), lambda r: close(r.get(), x.max(), 0))
    yield case("cumsum", lambda: cla.cumsum(dkeys), lambda r: close(r.get(), keys.cumsum(dtype=np.int32), 0))
    yield case(
        "copy_if",
        lambda: algorithm.copy_if(dkeys, "ary[i] < 20000"),
        lambda r: close(r[0].get()[: int(r[1].get())], keys[keys < 20000], 0),
    )
    radix = algorithm.RadixSort(queue.context, "int *a", key_expr="a[i]", sort_arg_names=["a"])
    ordered = np.sort(keys[: few.size])
    yield case(
        "radix_sort", lambda: radix(few, key_bits=16, allocator=pool), lambda r: close(r[0][0].get(), ordered, 0)
    )
    bitonic = bitonic_sort.BitonicSort(queue.context)
    yield case("bitonic_sort", lambda: bitonic(few.copy()), lambda r: close(r[0].get(), ordered, 0))
    philox, threefry = (
        clrandom.PhiloxGenerator(queue.context, seed=1),
        clrandom.ThreefryGenerator(queue.context, seed=1),
    )
    yield case("philox_uniform", lambda: philox.fill_uniform(out), lambda _: close(out.get().var(), 1 / 12, 0.01))
    yield case("threefry_normal", lambda: threefry.fill_normal(out), lambda _: close(out.get().var(), 1, 0.01))


@app("cv2", "scipy.ndimage")
def opencv() -> Iterator[Case]:
    import cv2

    cv2.ocl.setUseOpenCL(True)
    assert cv2.ocl.useOpenCL() and cv2.ocl.Device.getDefault().available(), "OpenCV took no device"
    gray = (blobs(720, 1280) * 255).astype(np.uint8)
    colour = np.dstack([gray, gray[::-1], gray[:, ::-1]])
    real, small = gray.astype(np.float32), gray[:240, :320].copy()
    moved = np.roll(small, (1, 2), (0, 1))
    turn = cv2.getRotationMatrix2D((640, 360), 20, 1.1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    clahe, taps = cv2.createCLAHE(), noise(7, 7)
    codes = noise(2, 500, 64)

    def case(name: str, function: Any, *inputs: Any, tolerance: float = 0.01, outliers: float = 0.0) -> Case:
        on_device = [cv2.UMat(a) for a in inputs]

        def run() -> Any:
            result = function(*on_device)
            cv2.ocl.finish()
            return result

        def check(result: Any) -> None:
            close(result.get() if isinstance(result, cv2.UMat) else result, function(*inputs), tolerance, outliers)

        return name, run, check

    def flow(a: Any, b: Any) -> Any:
        return cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 2, 15, 2, 5, 1.1, 0)

    yield case("cvtColor", lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2HSV), colour, outliers=1e-3)
    yield case("GaussianBlur", lambda a: cv2.GaussianBlur(a, (7, 7), 1.5), colour)
    yield case("resize", lambda a: cv2.resize(a, (1000, 600)), colour)
    yield case("warpAffine", lambda a: cv2.warpAffine(a, turn, (1280, 720)), gray, outliers=0.01)
    yield case("Sobel", lambda a: cv2.Sobel(a, cv2.CV_32F, 1, 0), gray)
    yield case("boxFilter", lambda a: cv2.blur(a, (9, 9)), gray)
    yield case("filter2D", lambda a: cv2.filter2D(a, -1, taps), real, tolerance=1e-4)
    yield case("medianBlur", lambda a: cv2.medianBlur(a, 5), gray, tolerance=0)
    yield case("dilate", lambda a: cv2.dilate(a, disc), gray, tolerance=0)
    yield case("bilateral", lambda a: cv2.bilateralFilter(a, 7, 30, 3), gray)
    yield case("pyrDown", cv2.pyrDown, colour)
    yield case("Canny", lambda a: cv2.Canny(a, 20, 50), gray, outliers=0.01)
    yield case("CLAHE", clahe.apply, gray)
    yield case("equalizeHist", cv2.equalizeHist, gray)
    yield case("integral", cv2.integral, gray, tolerance=0)
    yield case("minMaxLoc", lambda a: cv2.minMaxLoc(a)[:2], real, tolerance=0)
    yield case("sum", lambda a: cv2.sumElems(a)[0], real, tolerance=1e-3)
    yield case("dft", lambda a: cv2.dft(a, flags=cv2.DFT_COMPLEX_OUTPUT), noise(512, 512) - 0.5, tolerance=1e-4)
    yield case(
        "matchTemplate", lambda a, b: cv2.matchTemplate(a, b, cv2.TM_CCORR_NORMED), small, small[:16, :16].copy()
    )
    yield case("cornerHarris", lambda a: cv2.cornerHarris(a, 3, 3, 0.04), gray)
    yield case("Farneback", flow, small, moved, tolerance=0.05, outliers=0.02)
    yield case("NlMeans", lambda a: cv2.fastNlMeansDenoising(a, None, 10, 7, 11), small[:128, :128].copy())
    matcher = cv2.BFMatcher(cv2.NORM_L2)
    yield case("BFMatcher", lambda a, b: [m.distance for m in matcher.match(a, b)], *codes, tolerance=1e-4)


@app("openmm.app")
def openmm() -> Iterator[Case]:
    import openmm as mm
    from openmm import app as md

    box = md.PDBFile(os.path.join(os.path.dirname(md.__file__), "data", "tip3p.pdb"))  # 895 molecules of water
    field = md.ForceField("tip3p.xml")

    def case(name: str, method: Any, precision: str) -> Case:
        system = field.createSystem(box.topology, nonbondedMethod=method, nonbondedCutoff=0.9, constraints=md.HBonds)
        integrator = mm.LangevinMiddleIntegrator(300, 1, 0.002)
        settings = {"Precision": precision, "OpenCLPlatformIndex": "0", "DeviceIndex": "0"}
        context = mm.Context(system, integrator, mm.Platform.getPlatformByName("OpenCL"), settings)
        context.setPositions(box.positions)

        def run() -> Any:
            integrator.step(2)
            return context.getState(positions=True)

        def check(state: Any) -> None:
            plain = mm.Context(system, mm.VerletIntegrator(0.002), mm.Platform.getPlatformByName("Reference"))
            plain.setPositions(state.getPositions())
            got, wanted = (c.getState(forces=True).getForces(asNumpy=True)._value for c in (context, plain))
            close(got, wanted, 2e-3)

        return name, run, check

    yield case("water_pme", md.PME, "single")
    yield case("water_cutoff_mixed", md.CutoffPeriodic, "mixed")


@app("tinygrad", "scipy.special")
def tinygrad() -> Iterator[Case]:
    from scipy.special import softmax
    from tinygrad import Device, Tensor, TinyJit

    def case(name: str, function: Any, reference: Any, *inputs: Any) -> Case:
        tensors = [Tensor(a, device="CL").realize() for a in inputs]
        jitted = TinyJit(lambda *a: function(*a).realize())

        def run() -> Any:
            result = jitted(*tensors)
            Device["CL"].synchronize()
            return result

        return name, run, lambda r: close(r.numpy(), reference(*inputs), 1e-3)

    def convolve(x: Any, w: Any) -> Any:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
        return np.einsum("ncyxij,ocij->noyx", windows, w, optimize=True).clip(0)

    def attend(q: Any, k: Any, v: Any) -> Any:
        return softmax(q @ k.swapaxes(-1, -2) / 8, -1) @ v

    def normalize(x: Any) -> Any:
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)

    yield case("matmul", Tensor.matmul, np.matmul, noise(512, 512), noise(512, 512, seed=1))
    yield case("matvec", lambda x, w: x @ w.T, lambda x, w: x @ w.T, noise(1, 2048), noise(2048, 2048))
    images, filters = noise(4, 32, 56, 56) - 0.5, noise(32, 32, 3, 3) - 0.5
    yield case("conv3x3", lambda x, w: x.conv2d(w, padding=1).relu(), convolve, images, filters)
    yield case("attention", Tensor.scaled_dot_product_attention, attend, *noise(3, 1, 8, 256, 64))
    yield case("layernorm", Tensor.layernorm, normalize, noise(2048, 768))
    yield case("sum", Tensor.sum, np.sum, noise(1 << 22))


@app("pyFAI.integrator.azimuthal", "pyFAI.detectors")
def pyfai() -> Iterator[Case]:
    from pyFAI.detectors import Detector
    from pyFAI.integrator.azimuthal import AzimuthalIntegrator

    def integrator(side: int) -> Any:
        return AzimuthalIntegrator(0.1, side * 4e-5, side * 6e-5, detector=Detector(1e-4, 1e-4, max_shape=(side, side)))

    def case(name: str, function: Any, side: int, split: str, algorithm: str, tolerance: float = 1e-3) -> Case:
        image = 100 + 50 * noise(side, side)

        def run(engine: str = "opencl") -> Any:
            result = function(image, npt=side, unit="2th_deg", error_model="poisson", method=(split, algorithm, engine))
            assert result.method.impl_lower == engine, f"fell back to {result.method}"
            return result.intensity

        return name, run, lambda r: close(r, run("cython"), tolerance, 0.02)

    large = integrator(512)
    yield case("csr", large.integrate1d, 512, "bbox", "csr")
    yield case("lut", large.integrate1d, 512, "bbox", "lut")
    yield case("histogram", large.integrate1d, 512, "no", "histogram")
    yield case("sigma_clip", large.sigma_clip, 512, "no", "csr")
    yield case("median", integrator(96).medfilt1d_ng, 96, "no", "csr", 0.01)


@app("pyopencl.array", "pyvkfft.opencl")
def vkfft() -> Iterator[Case]:
    import pyopencl.array as cla
    from pyvkfft.opencl import VkFFTApp

    queue = new_queue()

    def case(name: str, shape: tuple[int, ...], axes: int, dtype: type) -> Case:
        x = (noise(*shape) - 0.5 + 1j * (noise(*shape, seed=1) - 0.5)).astype(dtype)
        source = cla.to_device(queue, x)
        target = cla.empty_like(source)
        plan = VkFFTApp(shape, dtype, queue, ndim=axes, inplace=False)
        run = finished(queue, lambda: plan.fft(source, target))
        return name, run, lambda _: close(target.get(), np.fft.fftn(x, axes=range(-axes, 0)), 1e-5)

    yield case("batch_1024", (256, 1024), 1, np.complex64)
    yield case("plane_512", (512, 512), 2, np.complex64)
    yield case("double_1000", (128, 1000), 1, np.complex128)


@app("pyopencl.array")
def clblast() -> Iterator[Case]:
    import pyopencl.array as cla

    library, queue = ctypes.CDLL("libclblast.so.1"), new_queue()
    handle = ctypes.c_void_p(queue.int_ptr)
    one, zero, rows, plain, transposed = ctypes.c_float(1), ctypes.c_float(0), 101, 111, 112

    def case(name: str, routine: str, out: Any, wanted: Any, *arguments: Any) -> Case:
        raw: list[Any] = []
        for argument in arguments:
            if isinstance(argument, cla.Array):
                raw += [ctypes.c_void_p(argument.data.int_ptr), ctypes.c_size_t(0)]
            else:
                raw.append(ctypes.c_size_t(argument) if isinstance(argument, int) else argument)

        def run() -> Any:
            status = getattr(library, "CLBlast" + routine)(*raw, ctypes.byref(handle), None)
            assert status == 0, f"status {status}"
            return arguments  # which keeps the buffers alive

        return name, finished(queue, run), lambda _: close(out.get(), wanted)

    n, a = 512, noise(512, 512)
    da, dc = cla.to_device(queue, a), cla.zeros(queue, a.shape, a.dtype)
    yield case("sgemm_512", "Sgemm", dc, a @ a, rows, plain, plain, n, n, n, one, da, n, da, n, zero, dc, n)
    n, a = 1024, noise(1024, 1024)
    da, dc = cla.to_device(queue, a), cla.zeros(queue, a.shape, a.dtype)
    yield case("sgemm_1024", "Sgemm", dc, a @ a, rows, plain, plain, n, n, n, one, da, n, da, n, zero, dc, n)
    n, a, x = 2048, noise(2048, 2048), noise(2048)
    da, dx, dy = cla.to_device(queue, a), cla.to_device(queue, x), cla.zeros(queue, n, a.dtype)
    yield case("sgemv", "Sgemv", dy, a @ x, rows, plain, n, n, one, da, n, dx, 1, zero, dy, 1)
    yield case("sgemv_t", "Sgemv", dy, x @ a, rows, transposed, n, n, one, da, n, dx, 1, zero, dy, 1)
    total = cla.zeros(queue, 1, a.dtype)
    yield case("sdot", "Sdot", total, [np.square(a, dtype=float).sum()], a.size, total, da, 1, da, 1)


@app("pyopencl.array")
def boost() -> Iterator[Case]:
    import pyopencl.array as cla

    built = os.path.join(tempfile.gettempdir(), "boost.so")
    source = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boost.cpp")
    subprocess.run(["c++", "-w", "-O1", "-shared", "-fPIC", source, "-o", built, "-lOpenCL"], check=True)
    library, queue = ctypes.CDLL(built), new_queue()
    library.run.restype = ctypes.c_double
    reals = noise(1 << 21)
    keys = (reals * 1000).astype(np.int32)
    dreals, dkeys = cla.to_device(queue, reals), cla.to_device(queue, keys)
    real_out, key_out = cla.empty_like(dreals), cla.empty_like(dkeys)

    def case(name: str, source: Any, target: Any, check: Check, count: int = keys.size) -> Case:
        handles = [ctypes.c_void_p(it.int_ptr) for it in (queue, source.data, target.data)]
        return name, lambda: library.run(name.encode(), *handles, ctypes.c_size_t(count)), check

    yield case("sort", dkeys, key_out, lambda _: close(key_out.get()[: 1 << 17], np.sort(keys[: 1 << 17]), 0), 1 << 17)
    yield case("reduce", dkeys, key_out, lambda r: close(r, keys.sum(), 0))
    yield case("scan", dkeys, key_out, lambda _: close(key_out.get(), keys.cumsum(), 0))
    yield case("count", dkeys, key_out, lambda r: close(r, (keys == 7).sum(), 0))
    yield case("transform", dreals, real_out, lambda _: close(real_out.get(), np.sqrt(reals)))
    yield case("max_element", dreals, real_out, lambda r: close(reals[int(r)], reals.max(), 0))


def best_time(run: Run, seconds: float) -> tuple[float, Any]:
    """The best of at least three calls, and of as many as fit in `seconds`, with the last one's result."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


def workloads(name: str) -> Iterator[Case]:
    function, modules = APPS[name]
    for module in modules:
        importlib.import_module(module)
    return function()


def measure(name: str, seconds: float) -> Iterator[Row]:
    """Runs one application in this process, and gives a row for each workload."""
    cases = workloads(name)
    while True:
        start, cpu = time.perf_counter(), time.process_time()
        try:
            workload, run, check = next(cases)
        except StopIteration:
            return
        row: Row = {"workload": f"{name}.{workload}", "right": False}
        try:
            result = run()
            row.update(cold=time.perf_counter() - start, cold_cpu=time.process_time() - cpu)
            try:
                check(result)
            finally:
                row["steady"], result = best_time(run, seconds)
            check(result)
            row["right"] = True
        except Exception:
            row["error"] = traceback.format_exc().strip().splitlines()[-1][:300]
        yield row


def environment(scratch: str) -> dict[str, str]:
    """Empty caches in `scratch`, and what the applications need before they take a CPU device."""
    return {
        **os.environ,
        "HOME": scratch,
        "XDG_CACHE_HOME": scratch,
        "TMPDIR": scratch,
        "OPENCV_OPENCL_DEVICE": os.environ.get("OPENCV_OPENCL_DEVICE", ":CPU:0"),
        "OPENCV_OPENCL_RAISE_ERROR": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_WAIT_POLICY": "passive",
        "DEV": "CL",
    }


def measure_apart(name: str, seconds: float, limit: float) -> list[Row]:
    """Runs one application in a new process, and turns a crash or a time-out into a row."""
    with tempfile.TemporaryDirectory() as scratch:
        path = os.path.join(scratch, "rows")
        command = [
            sys.executable,
            os.path.abspath(sys.argv[0]),
            "--only",
            name,
            "--seconds",
            str(seconds),
            "--child",
            path,
        ]
        open(path, "w").close()
        try:
            status: int | str = subprocess.run(command, env=environment(scratch), timeout=limit).returncode
        except subprocess.TimeoutExpired:
            status = "time-out"
        with open(path) as file:
            rows = [json.loads(line) for line in file]
    return rows + ([{"workload": name, "right": False, "error": f"ended with {status}"}] if status else [])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default=",".join(APPS), help="applications, of: %(default)s")
    parser.add_argument("--seconds", type=float, default=0.3, help="how long to repeat each workload")
    parser.add_argument("--limit", type=float, default=300, help="seconds allowed for each application")
    parser.add_argument("--json", help="where to save the figures")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        warnings.simplefilter("ignore")
        with open(options.child, "w") as file:
            for row in measure(options.only, options.seconds):
                print(json.dumps(row), file=file, flush=True)
        return 0
    rows = []
    for name in options.only.split(","):
        for row in measure_apart(name, options.seconds, options.limit):
            times = f"cold {row.get('cold', np.nan):8.3f} s  steady {row.get('steady', np.nan):9.6f} s"
            print(f"{row['workload']:30} {times}  {row.get('error', 'right')}", flush=True)
            rows.append(row)
    if options.json:
        with open(options.json, "w") as file:
            json.dump(rows, file, indent=1)
    return 0 if all(row["right"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
