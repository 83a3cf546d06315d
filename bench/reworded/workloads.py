"""The kinds of kernel in `bench/shapes`, written in other ways. They show whether a gain there is general."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from inputs import f32, i32, integers, u32, uniform
from launch import Launch

u8, i16 = np.uint8, np.int16


def stretch_extremes() -> Launch:
    x = integers(1, (4, 500_000), 1 << 30, i32)
    args = {"in": x, "out": None, "count": u32(x.size)}
    return Launch("stretch_extremes", (4,), (1,), args, np.stack([x.min(1), x.max(1)], 1))


def stretch_activation() -> Launch:
    x = uniform(1, (8, 125_000), -4, 4)
    args = {"in": x, "out": None, "each": i32(x.shape[1])}
    return Launch("stretch_activation", (8,), (1,), args, np.where(x > 0, x, np.exp(x) - 1), 1e-6)


def stretch_search() -> Launch:
    text, places = integers(1, (4, 2_000_000), 200, u8), np.array([1_500_000, 1_900_001, 1_234_567, 1_999_999], i32)
    text[np.arange(4), places] = 255
    return Launch("stretch_search", (4,), (1,), dict(text=text, out=None, each=i32(2_000_000), wanted=u8(255)), places)


def stretch_compact() -> Launch:
    x = integers(1, (4, 500_000), 1000, i32)
    want = np.stack([np.pad(row[row < 20], (0, int((row >= 20).sum()))) for row in x])
    return Launch("stretch_compact", (4,), (1,), {"in": x, "out": None, "each": u32(x.shape[1])}, want)


def stretch_prefix() -> Launch:
    x = integers(1, (4, 500_000), 1000, u32)
    args = {"in": x, "out": None, "each": u32(x.shape[1])}
    return Launch("stretch_prefix", (4,), (1,), args, x.cumsum(1, dtype=u32))


def task_product() -> Launch:
    a, b = uniform(1, (300, 300)), uniform(2, (300, 300))
    return Launch("task_product", (2,), (1,), dict(a=a, b=b, out=None, n=i32(300)), a @ b, 1e-2)


def task_filter() -> Launch:
    x, taps = integers(1, 200_022, 2000, i16), integers(2, 23, 100, i16)
    want = (sliding_window_view(x.astype(i32), 23) @ taps.astype(i32) >> 8).astype(i16)
    args = {"in": x, "taps": taps, "out": None, "n": i32(want.size), "count": i32(23)}
    return Launch("task_filter", (1,), (1,), args, want)


def task_complex() -> Launch:
    a, b = uniform(1, 1_000_000), uniform(2, 1_000_000)
    want = (a.view(np.complex64) * b.view(np.complex64)).view(f32)
    return Launch("task_complex", (4,), (1,), dict(a=a, b=b, out=None, each=i32(125_000)), want, 1e-6)


def stretch_double4() -> Launch:
    a, b = (uniform(seed, (8, 100_000)).astype(float) for seed in (1, 2))
    return Launch("stretch_double4", (8,), (1,), dict(a=a, b=b, out=None, each=i32(25_000)), (a * b).sum(1), 1e-6)


def transform_float4() -> Launch:
    points, matrix = uniform(1, (1 << 18, 4)), uniform(2, (4, 4))
    args = dict(points=points, matrix=matrix, out=None)
    return Launch("transform_float4", (len(points),), None, args, points @ matrix, 1e-5)


def difference_bytes() -> Launch:
    a, b = integers(1, 1 << 21, 256, i32), integers(2, 1 << 21, 256, i32)
    want = np.minimum(np.abs(a - b) + (a + b + 1) // 2, 255).astype(u8)
    return Launch("difference_bytes", (a.size,), None, dict(a=a.astype(u8), b=b.astype(u8), out=None), want)


def mix_shorts() -> Launch:
    a, b = (integers(seed, 1 << 20, 1 << 16, i32) - (1 << 15) for seed in (1, 2))
    want = np.clip((a * 20_000 >> 16) + b, -32768, 32767).astype(i16)
    args = dict(a=a.astype(i16), b=b.astype(i16), out=None, gain=i16(20_000))
    return Launch("mix_shorts", (a.size // 8,), None, args, want)


def gray_from_rgb() -> Launch:
    image = integers(1, (1080, 1920, 3), 256, u8)
    want = (image @ np.array([77, 150, 29]) >> 8).astype(u8)
    return Launch("gray_from_rgb", (1080,), None, {"in": image, "out": None, "width": i32(1920)}, want)


def idle_reduction() -> Launch:
    x = integers(1, (2048, 100), 1000, i32)
    args = {"in": x, "out": None, "count": i32(100)}
    return Launch("idle_reduction", (2048 * 1024,), (1024,), args, x.sum(1, dtype=i32))


def collatz_steps() -> Launch:
    x = integers(1, 1 << 15, 1 << 20, u32)
    n, steps = x.astype(np.int64), np.zeros(x.size, u32)
    while (is_going := n > 1).any():
        n = np.where(is_going, np.where(n & 1, 3 * n + 1, n // 2), n)
        steps += is_going
    return Launch("collatz_steps", (x.size,), None, {"in": x, "out": None}, steps)


def clipped_box() -> Launch:
    image = uniform(1, (512, 512))
    want = sliding_window_view(np.pad(image, 3), (7, 7)).sum((2, 3))
    args = {"in": image, "out": None, "side": i32(512), "radius": i32(3)}
    return Launch("clipped_box", (512, 512), (16, 16), args, want, 1e-4)


def narrow_group() -> Launch:
    want = x = integers(1, (1 << 15, 2), 1 << 32, u32)
    for _ in range(32):
        want = (want << 5 | want >> 27) * u32(2654435761) + want[:, ::-1]
    return Launch("narrow_group", (x.size,), (2,), {"in": x, "out": None, "rounds": i32(32)}, want)


def masked_sum() -> Launch:
    x, bits = integers(1, (8, 1 << 17), 1000, i32), integers(2, (8, 1 << 14), 256, u8)
    want = (x * np.unpackbits(bits, 1, bitorder="little")).sum(1, dtype=i32)
    return Launch("masked_sum", (8,), (1,), {"in": x, "bits": bits, "out": None, "width": i32(1 << 17)}, want)


def unpack_bits() -> Launch:
    x, bits = uniform(1, 1 << 20), integers(2, 1 << 17, 256, u8)
    want = x * np.unpackbits(bits, bitorder="little")
    return Launch("unpack_bits", (x.size,), None, {"bits": bits, "in": x, "out": None}, want)


def rotate_points() -> Launch:
    points, angles = uniform(1, 1 << 20), uniform(2, 1 << 19, -10, 10)
    want = (points.view(np.complex64) * np.exp(1j * angles)).astype(np.complex64).view(f32)
    return Launch("rotate_points", (angles.size,), None, dict(points=points, angles=angles, out=None), want, 1e-5)


def largest_in_bins() -> Launch:
    x, want = integers(1, (256, 4096), 1 << 30, u32), np.zeros((256, 64), u32)
    np.maximum.at(want, (np.arange(256)[:, None], x % 64), x)
    return Launch("largest_in_bins", (want.size,), (64,), {"in": x, "out": None, "each": i32(4096)}, want)


def butterfly_sum() -> Launch:
    want = x = integers(1, (1 << 16, 16), 1000, u32)
    for _ in range(4):
        want = want.sum(1, dtype=u32, keepdims=True) ^ np.arange(16, dtype=u32)
    return Launch("butterfly_sum", (x.size,), (64,), {"in": x, "out": None}, want)


WORKLOADS = [
    stretch_extremes, stretch_activation, stretch_search, stretch_compact, stretch_prefix, task_product,
    task_filter, task_complex, stretch_double4, transform_float4, difference_bytes, mix_shorts, gray_from_rgb,
    idle_reduction, collatz_steps, clipped_box, narrow_group, masked_sum, unpack_bits, rotate_points,
    largest_in_bins, butterfly_sum,
]  # fmt: skip
