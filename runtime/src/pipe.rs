//! The memory of a pipe. Kernels do all the reading and writing, in IR.

use cranecl_stdlib::pipe;

use crate::{Argument, ArgumentProblem, Buffer, Error, Memory};

/// A queue of packets between kernels.
#[derive(Debug)]
pub struct Pipe {
    memory: Memory,
    packet_bytes: u32,
    capacity: u32,
}

impl Pipe {
    /// An empty pipe with room for `capacity` packets.
    pub fn new(packet_bytes: u32, capacity: u32) -> Result<Self, Error> {
        if packet_bytes == 0 || capacity == 0 {
            let message = format!("a pipe cannot be of {capacity} packets of {packet_bytes} bytes");
            return Err(Error::Argument(ArgumentProblem::Size, message));
        }
        let memory = Memory::zeroed(pipe::size(packet_bytes, capacity) as usize)?;
        let mut pipe = Self { memory, packet_bytes, capacity };
        pipe.clear();
        Ok(pipe)
    }

    /// Drops all packets and reservations.
    pub fn clear(&mut self) {
        let header = pipe::header(self.packet_bytes, self.capacity);
        self.memory.bytes_mut()[..header.len()].copy_from_slice(&header);
    }

    /// The size of a packet.
    pub fn packet_bytes(&self) -> u32 {
        self.packet_bytes
    }

    /// The most packets that it holds.
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// Its bytes, which change at either end. Only kernels may look at them.
    pub fn buffer(&self) -> Buffer {
        Buffer { address: self.memory.as_ptr(), size: self.memory.size(), writable: true }
    }

    /// The argument for either end. It is valid for as long as the pipe lives.
    pub fn argument(&self) -> Argument<'static> {
        Argument::Pipe(self.buffer(), self.packet_bytes)
    }
}
