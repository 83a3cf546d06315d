//! Pipes, and the queue that kernels enqueue on.

use std::cell::Cell;
use std::marker::PhantomData;

use cranecl_runtime::{self as runtime, DeviceQueue};

use crate::{Arg, Data, Error};

/// A queue of packets that kernels write and read. It keeps them from one launch to the next.
///
/// ```
/// let source = cranecl::Source::new(
///     "kernel void send(write_only pipe int out, int value) { write_pipe(out, &value); }
///      kernel void receive(read_only pipe int in, global int *value) { read_pipe(in, value); }",
/// );
/// let program = source.options("-cl-std=CL2.0").build()?;
/// let (pipe, mut value) = (cranecl::Pipe::<i32>::new(16)?, [0]);
/// program.kernel("send")?.launch(1, (&pipe, 7))?;
/// program.kernel("receive")?.launch(1, (&pipe, &mut value))?;
/// assert_eq!(value, [7]);
/// # Ok::<(), cranecl::Error>(())
/// ```
#[derive(Debug)]
pub struct Pipe<T> {
    pipe: runtime::Pipe,
    /// A launch writes the pipe through a shared borrow, so threads must not share one.
    packets: PhantomData<Cell<T>>,
}

impl<T: Data> Pipe<T> {
    /// An empty pipe with room for `capacity` packets.
    pub fn new(capacity: u32) -> Result<Self, Error> {
        let packet_bytes = size_of::<T>().try_into().unwrap_or(u32::MAX);
        Ok(Self { pipe: runtime::Pipe::new(packet_bytes, capacity)?, packets: PhantomData })
    }

    pub(crate) fn raw(&self) -> runtime::Argument<'static> {
        self.pipe.argument()
    }
}

impl<'a, T: Data> From<&'a Pipe<T>> for Arg<'a> {
    fn from(pipe: &'a Pipe<T>) -> Self {
        Self::new(pipe.raw()).typed::<T>()
    }
}

impl Arg<'_> {
    /// The queue that `get_default_queue` gives, for a `queue_t` parameter.
    pub fn default_queue() -> Self {
        Self::new(runtime::Argument::Queue(DeviceQueue::default()))
    }
}
