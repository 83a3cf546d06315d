//! Uses the driver as a C program does, through the dispatch table and with no loader.

#[macro_use]
mod client;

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
mod sub_groups;
mod svm;
