//! Uses the driver as a C program does, through the dispatch table and with no loader.

#[macro_use]
mod client;

mod buffers;
mod events;
mod images;
mod kernels;
mod objects;
mod process;
mod programs;
mod svm;
