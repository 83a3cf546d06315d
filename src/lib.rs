//! A JIT compiler and CPU runtime for OpenCL C, on Cranelift.
