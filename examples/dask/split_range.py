"""Splits one NDRange over Dask workers with global offsets, and compares the result with that of one process.

Each worker launches a band of rows. The offset gives every work-item the `get_global_id` that it has in the whole
range. `get_global_size` and `get_group_id` describe the band alone, so the kernel does not use them.
"""

import itertools
import os
import sys

import numpy as np
import pyopencl as cl
from distributed import Client, LocalCluster
from numpy.typing import NDArray

WIDTH, HEIGHT, STEPS, WORKERS = 1000, 1000, 1000, 3
PIXEL = 2.5 / WIDTH

SOURCE = """
kernel void escape_times(float pixel, int limit, int width, global int *band) {
    size_t column = get_global_id(0), row = get_global_id(1);
    float2 c = (float2)(column * pixel - 2.0f, row * pixel - 1.25f), z = 0.0f;
    int step = 0;
    for (; step < limit && dot(z, z) <= 4.0f; step++)
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
    band[(row - get_global_offset(1)) * width + column] = step;
}
"""


def compute(rows: range) -> NDArray[np.int32]:
    """Those rows of the Mandelbrot set. OpenCL objects cannot be pickled, so each task makes its own."""
    platforms = [platform for platform in cl.get_platforms() if platform.name == "cranecl"]
    if not platforms:
        raise RuntimeError("pyopencl does not find cranecl: see docs/install.md")
    context = cl.Context(platforms[0].get_devices())
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "escape_times")
    band = np.empty((len(rows), WIDTH), np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, band.nbytes)
    kernel.set_args(np.float32(PIXEL), np.int32(STEPS), np.int32(WIDTH), buffer)
    launch = cl.enqueue_nd_range_kernel(queue, kernel, (WIDTH, len(rows)), None, (0, rows.start))
    cl.enqueue_copy(queue, band, buffer, wait_for=[launch])
    return band


def compute_on(client: Client) -> NDArray[np.int32]:
    """The whole picture, with one band from each worker."""
    workers = list(client.nthreads())
    edges = [HEIGHT * index // len(workers) for index in range(len(workers) + 1)]
    bands = [
        client.submit(compute, range(start, end), workers=[worker])
        for worker, (start, end) in zip(workers, itertools.pairwise(edges), strict=True)
    ]
    return np.concatenate(client.gather(bands))


def main() -> None:
    # A launch uses every core by default, and these workers share one machine.
    os.environ.setdefault("CRANECL_THREADS", str(max(1, (os.cpu_count() or 1) // WORKERS)))
    cluster = LocalCluster(n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        split = compute_on(client)
    if not np.array_equal(split, compute(range(HEIGHT))):
        sys.exit("The workers' result differs from that of one process.")
    area = np.count_nonzero(split == STEPS) * PIXEL**2
    print(f"{WORKERS} workers agree with one process. The set's area is about {area:.1f}.")


if __name__ == "__main__":
    main()
