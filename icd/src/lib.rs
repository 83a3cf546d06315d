//! The cranecl OpenCL 3.1 driver. Its interface is the C API; it has none for Rust.
//!
//! `api` holds the entry points, which only translate between C and the other modules. Those hold
//! the specification's rules, one module for each kind of object, and never see a C argument list.

mod api;
mod callbacks;
mod colour;
mod context;
mod device;
mod event;
mod findings;
mod guardian;
mod image;
mod info;
mod kernel;
mod launch;
mod memory;
mod object;
mod partition;
mod pending;
mod pipe;
mod platform;
mod program;
mod properties;
mod queue;
mod region;
mod sampler;
mod schedule;
mod settings;
mod status;
mod svm;
mod transfer;
