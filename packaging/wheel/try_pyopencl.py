"""Runs a kernel on the driver that the wheel installed."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = "kernel void squares(global int *x) { int i = get_global_id(0); x[i] = i * i; }"

platform = next(platform for platform in cl.get_platforms() if platform.name == "cranecl")
drivers = [line for line in Path("/proc/self/maps").read_text().splitlines() if "libcranecl_icd" in line]
assert any(str(Path(sys.prefix).resolve()) in line for line in drivers), drivers
context = cl.Context(platform.get_devices(cl.device_type.CPU))
queue = cl.CommandQueue(context)
x = pyopencl.array.zeros(queue, 4, np.int32)
cl.Kernel(cl.Program(context, SOURCE).build(), "squares")(queue, x.shape, None, x.data)
print(x.get())
