"""Seeded inputs for the workloads."""

import numpy as np

f32, i32, u32 = np.float32, np.int32, np.uint32


def uniform(seed: int, shape: int | tuple[int, ...], low: float = 0, high: float = 1) -> np.ndarray:
    return np.random.default_rng(seed).uniform(low, high, shape).astype(f32)


def integers(seed: int, shape: int | tuple[int, ...], high: int, dtype: type) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, high, shape).astype(dtype)
