"""The benchmark's launches, each with an answer computed by NumPy."""

import dataclasses
import zlib
from collections.abc import Callable

import numpy as np

from inputs import f32, i32, integers, u32, uniform
from launch import Image, Launch, Local


def saxpy() -> Launch:
    n = 1 << 23
    x, y = uniform(1, n), uniform(2, n)
    return Launch("saxpy", (n,), None, dict(a=f32(2.5), x=x, y=y, out=None, n=i32(n)), 2.5 * x + y, 1e-5)


def stencil() -> Launch:
    w, h = 2040, 2040
    grid = uniform(1, (h, w))
    p = np.pad(grid, 1, mode="edge")
    want = 0.6 * grid + 0.1 * (p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1])
    args = {"in": grid, "out": None, "width": i32(w), "height": i32(h)}
    return Launch("stencil", (2048, 2048), (32, 8), args, want, 1e-5)


def transpose() -> Launch:
    n = 2000
    a = uniform(1, (n, n))
    return Launch("transpose", (n, n), (16, 16), {"in": a, "out": None, "n": u32(n)}, a.T.copy())


def spmv() -> Launch:
    rows = 1 << 17
    start = np.concatenate([[0], np.cumsum(4 + integers(1, rows, 40, i32))]).astype(i32)
    column, value, x = integers(2, start[-1], rows, i32), uniform(3, start[-1]), uniform(4, rows)
    args = dict(row_start=start, column=column, value=value, x=x, out=None)
    return Launch("spmv", (rows,), (128,), args, np.add.reduceat(value * x[column], start[:-1]), 1e-4)


def histogram() -> Launch:
    data = integers(1, 1 << 23, 256, np.uint8)
    args = dict(data=data, n=u32(data.size), out=None)
    return Launch("histogram", (1 << 16,), (256,), args, np.bincount(data).astype(u32))


def sepia() -> Launch:
    n = 1 << 22
    pixels = integers(1, (n, 4), 256, np.uint8)
    tone = np.array([[0.393, 0.769, 0.189, 0], [0.349, 0.686, 0.168, 0], [0.272, 0.534, 0.131, 0], [0, 0, 0, 1]], f32)
    want = np.rint(pixels @ tone.T).clip(0, 255).astype(np.uint8)
    return Launch("sepia", (n,), None, {"in": pixels, "out": None}, want, outliers=2e-3)


def _gemm(kernel: str, local_size: tuple[int, int]) -> Launch:
    n = 480
    a, b = uniform(1, (n, n)), uniform(2, (n, n))
    return Launch(kernel, (n, n), local_size, dict(a=a, b=b, out=None, n=i32(n)), a @ b, 2e-3)


def gemm_naive() -> Launch:
    return _gemm("gemm_naive", (32, 8))


def gemm_tiled() -> Launch:
    return _gemm("gemm_tiled", (16, 16))


def matvec_columns() -> Launch:
    n = 3072
    a, x = uniform(1, (n, n)), uniform(2, n)
    return Launch("matvec_columns", (n,), (256,), dict(a=a, x=x, out=None, n=i32(n)), x @ a, 2e-2)


def convolve() -> Launch:
    n, size = 1024, 7
    image, weights = uniform(1, (n + size - 1, n + size - 1)), uniform(2, (size, size))
    want = sum(weights[r, c] * image[r : r + n, c : c + n] for r in range(size) for c in range(size))
    args = {"in": image, "filter": weights, "out": None, "in_width": i32(n + size - 1), "size": i32(size)}
    return Launch("convolve", (n, n), None, args, np.asarray(want), 1e-4)


def nbody() -> Launch:
    n = 4096
    bodies = uniform(1, (n, 4))
    want = np.zeros((n, 4), f32)
    for i in range(n):
        d = bodies[:, :3] - bodies[i, :3]
        want[i, :3] = (bodies[:, 3] * ((d * d).sum(1) + 0.01) ** -1.5) @ d
    args = dict(bodies=bodies, out=None, n=i32(n), softening=f32(0.01))
    return Launch("nbody", (n,), (128,), args, want, 0.1)


def mandelbrot() -> Launch:
    side, limit = 768, 256
    axis = 3 * np.arange(side, dtype=f32) / side
    c = (axis - 2)[None, :] + 1j * (axis - 1.5)[:, None]
    z, steps = np.zeros_like(c), np.zeros(c.shape, i32)
    for _ in range(limit):
        going = z.real**2 + z.imag**2 <= 4
        z = np.where(going, z * z + c, z)
        steps += going
    return Launch("mandelbrot", (side, side), None, dict(out=None, limit=i32(limit)), steps, outliers=5e-3)


def _black_scholes(options: str, tolerance: float) -> Launch:
    def normal_cdf(d: np.ndarray) -> np.ndarray:
        k = 1 / (1 + 0.2316419 * np.abs(d))
        series = np.polyval([1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0], k)
        tail = 0.39894228 * np.exp(-0.5 * d * d) * series
        return np.where(d > 0, 1 - tail, tail)

    n, rate, volatility = 1 << 21, 0.02, 0.3
    spot, strike, years = uniform(1, n, 5, 30), uniform(2, n, 1, 100), uniform(3, n, 0.25, 10)
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    want = spot * normal_cdf(d1) - strike * np.exp(-rate * years) * normal_cdf(d1 - spread)
    args = dict(spot=spot, strike=strike, years=years, out=None, rate=f32(rate), volatility=f32(volatility))
    return Launch("black_scholes", (n,), None, args, want.astype(f32), tolerance, options=options)


def black_scholes() -> Launch:
    return _black_scholes("", 1e-4)


def black_scholes_native() -> Launch:
    return _black_scholes("-DNATIVE", 2e-2)


def waves() -> Launch:
    x = uniform(1, 1 << 20, 0, 50).astype(np.float64)
    want = np.sin(x) * np.exp(-0.1 * x) + np.log(1 + x) * np.arctan(x)
    return Launch("waves", (x.size,), None, dict(x=x, out=None), want, 1e-13)


def chacha() -> Launch:
    n = 1 << 18
    key = integers(1, 16, 1 << 32, u32)
    start = np.repeat(key[:, None], n, axis=1)
    start[12] = np.arange(n)
    s = start.copy()
    columns = [(i, 4 + i, 8 + i, 12 + i) for i in range(4)]
    diagonals = [(i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4) for i in range(4)]
    for a, b, c, d in (columns + diagonals) * 10:
        for into, source, mixed, bits in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
            s[into] += s[source]
            v = s[mixed] ^ s[into]
            s[mixed] = v << bits | v >> (32 - bits)
    return Launch("chacha", (n,), None, dict(key=key, out=None), (s + start).T.copy())


def kmeans() -> Launch:
    n, clusters, features = 100_000, 16, 34
    points, centres = uniform(1, (features, n)), uniform(2, (clusters, features))
    want = np.argmin([((points - c[:, None]) ** 2).sum(0) for c in centres], axis=0).astype(i32)
    args = dict(points=points, centres=centres, out=None, n=i32(n), clusters=i32(clusters), features=i32(features))
    return Launch("kmeans", (n,), None, args, want, outliers=1e-4)


def reduce() -> Launch:
    data = uniform(1, (1 << 14, 256))
    return Launch("reduce", (data.size,), (256,), {"in": data, "out": None, "partial": Local(1024)}, data.sum(1), 1e-3)


def group_sum() -> Launch:
    data = uniform(1, (1 << 14, 256))
    args = {"in": data, "out": None}
    return Launch("group_sum", (data.size,), (256,), args, data.sum(1), 1e-3, options="-cl-std=CL3.0")


def sub_group_sum() -> Launch:
    return dataclasses.replace(group_sum(), kernel="sub_group_sum")


def bitonic() -> Launch:
    keys = integers(1, (1 << 11, 256), 1 << 32, u32)
    return Launch("bitonic", (keys.size,), (256,), {"in": keys, "out": None, "keys": Local(1024)}, np.sort(keys))


def raytrace() -> Launch:
    side, count = 768, 32
    spheres = uniform(1, (count, 4)) * np.array([8, 8, 6, 0.6], f32) + np.array([-4, -4, 8, 0.3], f32)
    u, v = np.meshgrid(*[(np.arange(side) + 0.5) / side - 0.5] * 2)
    rays = np.stack([u, v, np.ones_like(u)], -1)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    nearest, light = np.full(u.shape, np.inf), np.zeros(u.shape)
    for sphere in spheres.astype(np.float64):
        centre, radius = sphere[:3], sphere[3]
        along = rays @ centre
        gap = radius**2 - (centre @ centre - along**2)
        t = along - np.sqrt(gap.clip(0))
        hit = (gap >= 0) & (t > 0) & (t < nearest)
        facing = ((centre[2] - rays[..., 2] * t) / radius).clip(0)
        nearest, light = np.where(hit, t, nearest), np.where(hit, 0.1 + facing**2.2, light)
    args = dict(spheres=spheres, count=i32(count), out=None)
    return Launch("raytrace", (side, side), (16, 16), args, light.astype(f32), 2e-3, outliers=1e-3)


def monte_carlo() -> Launch:
    n, samples = 1 << 14, 1024
    state = np.arange(1, n + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    inside = np.zeros(n, u32)
    for _ in range(samples):
        state ^= state << 13
        state ^= state >> 7
        state ^= state << 17
        inside += (state >> 49) ** 2 + (state >> 20 & 0x7FFF) ** 2 < 1 << 30
    return Launch("monte_carlo", (n,), (64,), dict(out=None, samples=i32(samples)), inside)


def resize() -> Launch:
    side = 512
    image = uniform(1, (side, side, 4))
    position = (np.arange(2 * side) + 0.5) / 2 - 0.5
    low = np.floor(position).astype(int)
    weight, first, second = (position - low).astype(f32), low.clip(0), (low + 1).clip(max=side - 1)
    rows = image[first] * (1 - weight)[:, None, None] + image[second] * weight[:, None, None]
    want = rows[:, first] * (1 - weight)[None, :, None] + rows[:, second] * weight[None, :, None]
    return Launch("resize", (2 * side, 2 * side), None, {"in": Image(image), "out": None}, want, 1e-4)


def stencil3d() -> Launch:
    nx, ny, nz = 192, 160, 128
    grid = uniform(1, (nz, ny, nx))
    around = sum(np.roll(grid, shift, axis) for shift in (-1, 1) for axis in range(3))
    want = grid.copy()
    want[1:-1, 1:-1, 1:-1] = (0.4 * grid + 0.1 * around)[1:-1, 1:-1, 1:-1]
    args = {"in": grid, "out": None, "nx": i32(nx), "ny": i32(ny), "nz": i32(nz)}
    return Launch("stencil3d", (nx, ny, nz), (32, 4, 2), args, want, 1e-5)


def matvec_rows() -> Launch:
    n = 2560
    a, x = uniform(1, (n, n)), uniform(2, n)
    return Launch("matvec_rows", (n,), (64,), dict(a=a, x=x, out=None, n=i32(n)), a @ x, 2e-2)


def scan() -> Launch:
    data = integers(1, (1 << 12, 512), 1000, u32)
    args = {"in": data, "out": None, "tree": Local(2048)}
    return Launch("scan", (data.size // 2,), (256,), args, data.cumsum(1, dtype=u32) - data)


def crc32() -> Launch:
    records = integers(1, (1 << 15, 200), 256, np.uint8)
    table = np.array([zlib.crc32(bytes([byte]), 0xFFFFFFFF) ^ 0xFFFFFFFF for byte in range(256)], u32)
    want = np.array([zlib.crc32(record.tobytes()) for record in records], u32)
    args = dict(records=records, table=table, out=None, length=i32(records.shape[1]))
    return Launch("crc32", (len(records),), None, args, want)


def binary_search() -> Launch:
    haystack, keys = np.sort(integers(1, 100_000, 1 << 30, i32)), integers(2, 1 << 18, 1 << 30, i32)
    args = dict(sorted=haystack, n=i32(haystack.size), keys=keys, out=None)
    return Launch("binary_search", (keys.size,), (128,), args, haystack.searchsorted(keys).astype(i32))


def _byte_filter(kernel: str, height: int, width: int, combine: Callable[[np.ndarray], np.ndarray]) -> Launch:
    """`combine` takes the nine neighbours of every pixel, row after row, along its first axis."""
    image = integers(1, (height + 2, width + 2), 256, np.uint8)
    window = np.stack([image[y : y + height, x : x + width] for y in range(3) for x in range(3)])
    args = {"in": image, "out": None, "width": i32(width)}
    return Launch(kernel, (width, height), None, args, combine(window).astype(np.uint8))


def sobel() -> Launch:
    def strength(window: np.ndarray) -> np.ndarray:
        across = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], np.int16)
        gradients = [np.tensordot(weights.ravel(), window, 1) for weights in (across, across.T)]
        return np.asarray(np.abs(gradients).sum(0) // 4).clip(max=255)

    return _byte_filter("sobel", 2160, 3840, strength)


def median() -> Launch:
    return _byte_filter("median", 1080, 1920, lambda window: np.sort(window, axis=0)[4])


def fir_float8() -> Launch:
    n, count = 1 << 21, 48
    signal, taps = uniform(1, n + count - 1), uniform(2, count)
    args = {"in": signal, "taps": taps, "out": None, "count": i32(count)}
    return Launch("fir_float8", (n // 8,), None, args, np.correlate(signal, taps), 1e-4)


def permute() -> Launch:
    height, width, channels = 224, 224, 3
    tensor = uniform(1, (24, height, width, channels))
    args = {"in": tensor, "out": None, "channels": i32(channels), "height": i32(height), "width": i32(width)}
    return Launch("permute", (tensor.size,), (256,), args, tensor.transpose(0, 3, 1, 2).copy())


def gcd() -> Launch:
    left, right = integers(1, 1 << 18, 1 << 32, u32), integers(2, 1 << 18, 1 << 32, u32)
    return Launch("gcd", (left.size,), None, dict(left=left, right=right, out=None), np.gcd(left, right))


def softmax() -> Launch:
    rows, columns = 2048, 1000
    scores = uniform(1, (rows, columns), -5, 5)
    weights = np.exp(scores - scores.max(1, keepdims=True))
    args = {"in": scores, "out": None, "columns": i32(columns)}
    return Launch("softmax", (rows * 64,), (64,), args, weights / weights.sum(1, keepdims=True), 1e-7)


WORKLOADS = [
    saxpy, stencil, transpose, spmv, histogram, sepia, gemm_naive, gemm_tiled, matvec_columns, convolve,
    nbody, mandelbrot, black_scholes, black_scholes_native, waves, chacha, kmeans, reduce, bitonic,
    raytrace, monte_carlo, resize,
    stencil3d, matvec_rows, scan, crc32, binary_search, sobel, median, fir_float8, permute, gcd, softmax,
    group_sum, sub_group_sum,
]  # fmt: skip
