"""Puts the driver, the command and their licences into the wheel.

On Linux, the ICD loader in pyopencl's wheels reads the `.icd` files in its own folder, `pyopencl/.libs`. It hands each
one's text to `dlopen`, for which `$ORIGIN` is that folder, so the environment can lie anywhere. On Windows the loader
has no such folder, so `cranecl.pth` adds the driver to the loader's `OCL_ICD_FILENAMES` when Python starts.
"""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def compile_release(folder: str) -> Path:
    """Builds the workspace around `folder`, and gives the place of the results."""
    subprocess.run(["cargo", "build", "--release", "--locked", "--workspace"], cwd=folder, check=True)
    metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=folder)
    return Path(json.loads(metadata)["target_directory"], "release")


class NativeFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binaries = Path(os.environ.get("CRANECL_BINARIES") or compile_release(self.root))
        files = build_data["force_include"]
        if (binaries / "cranecl.exe").exists():
            command, platform, target = "cranecl.exe", "win_amd64", "x86_64-pc-windows-gnu"
            files[str(binaries / "cranecl_icd.dll")] = "cranecl/cranecl_icd.dll"
            files["windows_init.py"] = "cranecl/__init__.py"
            files["cranecl.pth"] = "cranecl.pth"
        else:
            command, platform, target = "cranecl", sysconfig.get_platform().replace("-", "_"), "host-tuple"
            files[str(binaries / "libcranecl_icd.so")] = "pyopencl/.libs/libcranecl_icd.so"
            files["cranecl.icd"] = "pyopencl/.libs/cranecl.icd"
        self.scratch = TemporaryDirectory()
        licences = Path(self.scratch.name, "licences")
        licences.write_bytes(subprocess.check_output([sys.executable, "../licences.py", target], cwd=self.root))
        files[str(licences)] = f"cranecl-{self.metadata.version}.dist-info/licenses/LICENSE-THIRD-PARTY"
        build_data["shared_scripts"][str(binaries / command)] = command
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform}"
