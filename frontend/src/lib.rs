//! Internal to cranecl: OpenCL C source to IR.
