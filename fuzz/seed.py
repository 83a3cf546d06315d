#!/usr/bin/env python3
"""Fill `fuzz/corpus` with seeds for every target, made from the kernel files in `tests/kernels`."""

import argparse
import re
import shutil
import subprocess
import zlib
from pathlib import Path

FUZZ = Path(__file__).resolve().parent
# Longer inputs slow the fuzzer more than they teach it.
MOST_BYTES = 4096
OBJECT, LIBRARY, EXECUTABLE = range(3)
OPENCL_C, IR_TEXT = range(2)


def number(value: int) -> bytes:
    return value.to_bytes(8, "little")


def counted(data: bytes) -> bytes:
    return number(len(data)) + data


def source_unit(source: bytes, options: list[bytes]) -> bytes:
    return (
        number(OPENCL_C) + counted(b"k.cl") + number(len(options)) + b"".join(map(counted, options)) + counted(source)
    )


def binary(kind: int, units: list[bytes]) -> bytes:
    """A program binary, as `docs/program-binaries.md` lays it out."""
    body = number(kind) + number(0) + number(len(units)) + b"".join(units)
    return b"cranecl\0\1\0\0\0" + zlib.crc32(body).to_bytes(4, "little") + body


def save(target: str, seed: bytes) -> None:
    folder = FUZZ / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    if len(seed) <= MOST_BYTES:
        (folder / f"seed-{zlib.crc32(seed):08x}").write_bytes(seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cranecl", type=Path, help="the executable that turns the kernels into IR")
    cranecl = parser.parse_args().cranecl.resolve()
    helper = source_unit(b"int helper(int x) { return x + 1; }", [])
    for index, path in enumerate(sorted((FUZZ.parent / "tests/kernels").rglob("*.cl"))):
        text = path.read_bytes()
        options = b" ".join(re.findall(rb"// options: (.*)", text)).split()
        source = re.sub(rb"(?ms)^//.*?\n|/\*!.*?!\*/", b"", text)
        save("preprocess", source)
        # `compile` takes a source of odd length for OpenCL C 3.0.
        is_new = any(option in (b"-cl-std=CL2.0", b"-cl-std=CL3.0") for option in options)
        save("compile", source + b"\n" * (len(source) % 2 != is_new))
        for level in ("-O0", "-O2") if shutil.which("clang-15") else ():
            to_spirv = [FUZZ.parent / "tests/to-spirv", level, *map(bytes.decode, options)]
            save("spirv", subprocess.run(to_spirv, input=source, capture_output=True).stdout)
        units = [source_unit(source, options)]
        for stage in ("ir", "opt"):
            command = [cranecl, "emit", "--stage", stage, path.name, *map(bytes.decode, options)]
            emitted = subprocess.run(command, capture_output=True, cwd=path.parent)
            if emitted.returncode == 0:
                save("ir_text", emitted.stdout)
                units.append(number(IR_TEXT) + counted(emitted.stdout))
        for unit in units:
            save("binary", binary(EXECUTABLE, [unit]))
        save("binary", binary([OBJECT, LIBRARY, EXECUTABLE][index % 3], [helper, units[index % 2 - 1]]))


if __name__ == "__main__":
    main()
