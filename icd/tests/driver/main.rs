//! Uses the driver as a C program does, through the dispatch table and with no loader.

#[macro_use]
mod client;

#[path = "../../../tests/api/assembler.rs"]
mod assembler;
mod buffers;
mod device_queues;
mod devices;
mod events;
mod guarded;
mod guest;
mod images;
mod kernels;
mod mipmaps;
mod objects;
mod pipes;
mod process;
mod programs;
mod spirv;
mod sub_groups;
mod svm;
#[cfg(unix)]
mod unix;
