//! The cranecl OpenCL driver.
