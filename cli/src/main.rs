//! The cranecl command: run, check and study OpenCL C kernels.
fn main() {}
