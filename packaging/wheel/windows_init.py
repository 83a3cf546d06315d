"""Offers the driver beside this file to the OpenCL loader. `cranecl.pth` imports this when Python starts."""

import os

DRIVER = os.path.join(os.path.dirname(__file__), "cranecl_icd.dll")

_named = [it for it in os.environ.get("OCL_ICD_FILENAMES", "").split(";") if it and it != DRIVER]
os.environ["OCL_ICD_FILENAMES"] = ";".join([*_named, DRIVER])
