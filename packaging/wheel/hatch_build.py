"""Puts the driver and the command into the wheel.

The ICD loader in pyopencl's wheels reads the `.icd` files in its own folder, `pyopencl/.libs`. It hands each one's text
to `dlopen`, for which `$ORIGIN` is that folder, so the environment can lie anywhere.
"""

import json
import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

DRIVER = "libcranecl_icd.so"


def compile_release(folder: str) -> Path:
    """Builds the workspace around `folder`, and gives the place of the results."""
    subprocess.run(["cargo", "build", "--release", "--locked", "--workspace"], cwd=folder, check=True)
    metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=folder)
    return Path(json.loads(metadata)["target_directory"], "release")


class NativeFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binaries = Path(os.environ.get("CRANECL_BINARIES") or compile_release(self.root))
        build_data["force_include"][str(binaries / DRIVER)] = f"pyopencl/.libs/{DRIVER}"
        build_data["force_include"]["cranecl.icd"] = "pyopencl/.libs/cranecl.icd"
        build_data["shared_scripts"][str(binaries / "cranecl")] = "cranecl"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
