//! A work-item's pipe functions, against a queue.

use std::collections::VecDeque;

use cranecl_ir::ImageAccess::{self, ReadOnly, WriteOnly};
use cranecl_ir::{Element, Space};
use cranecl_stdlib::{LATEST_VERSION, Pointee, Pointer, Ty, lookup, pipe};

use crate::harness::call;

const CAPACITY: usize = 5;
const UINT: Ty = Ty::Number(Element::Uint, 1);
const FAILED: u64 = u32::MAX as u64;

struct Pipe {
    packet_bytes: u32,
    memory: Vec<u8>,
}

impl Pipe {
    fn new(packet_bytes: u32) -> Self {
        let mut memory = pipe::header(packet_bytes, CAPACITY as u32).to_vec();
        memory.resize(pipe::size(packet_bytes, CAPACITY as u32) as usize, 0xee);
        Self { packet_bytes, memory }
    }

    /// Calls the function whose name has `read` or `write` for the `*`, with the `numbers` after the
    /// pipe, and then a pointer to the `packet` unless that is empty.
    fn call(
        &mut self,
        name: &str,
        end: ImageAccess,
        numbers: &[(Ty, u64)],
        packet: &mut [u8],
    ) -> u64 {
        let name = name.replace('*', if end == ReadOnly { "read" } else { "write" });
        let (space, pointee) = (Space::Global, Pointee::Other);
        let pointer = Ty::Pointer(Pointer { space, pointee, is_const: false, is_volatile: false });
        let (mut types, words): (Vec<Ty>, Vec<u64>) = numbers.iter().copied().unzip();
        types.insert(0, Ty::Pipe(end, self.packet_bytes));
        types.extend((!packet.is_empty()).then_some(pointer));
        let overload = lookup(&name, LATEST_VERSION).unwrap().resolve(&types).unwrap();
        let (result, mut memory) = call(&overload, &[&self.memory, packet], &words);
        let read = memory.split_off(self.memory.len());
        packet[..read.len()].copy_from_slice(&read);
        self.memory = memory;
        result.first().copied().unwrap_or(0)
    }

    fn reserve(&mut self, end: ImageAccess, count: usize) -> u64 {
        self.call("reserve_*_pipe", end, &[(UINT, count as u64)], &mut [])
    }

    fn transfer(&mut self, end: ImageAccess, id: u64, index: usize, packet: &mut [u8]) -> u64 {
        self.call("*_pipe", end, &[(Ty::ReserveId, id), (UINT, index as u64)], packet)
    }

    fn commit(&mut self, end: ImageAccess, id: u64) {
        self.call("commit_*_pipe", end, &[(Ty::ReserveId, id)], &mut []);
    }

    fn length(&mut self) -> usize {
        self.call("get_pipe_num_packets", ReadOnly, &[], &mut []) as usize
    }
}

#[test]
fn packets_come_out_in_order_as_the_ring_wraps() {
    let rng = &mut fastrand::Rng::with_seed(21);
    for packet_bytes in [3, 6, 72] {
        let (mut pipe, mut model) = (Pipe::new(packet_bytes), VecDeque::new());
        assert_eq!(pipe.call("get_pipe_max_packets", WriteOnly, &[], &mut []), CAPACITY as u64);
        for _ in 0..40 {
            let (end, count) = ([ReadOnly, WriteOnly][rng.usize(..2)], rng.usize(1..4));
            let fits = count <= if end == ReadOnly { model.len() } else { CAPACITY - model.len() };
            let mut packets: Vec<Vec<u8>> =
                (0..count).map(|_| (0..packet_bytes).map(|_| rng.u8(..)).collect()).collect();
            let status = if fits { 0 } else { FAILED };
            if let [packet] = &mut packets[..] {
                assert_eq!(pipe.call("*_pipe", end, &[], packet), status);
            } else {
                let id = pipe.reserve(end, count);
                assert_eq!(id != 0, fits);
                for (index, packet) in packets.iter_mut().enumerate().rev() {
                    assert_eq!(pipe.transfer(end, id, index, packet), status);
                }
                pipe.commit(end, id);
            }
            match (fits, end) {
                (false, _) => {}
                (true, ReadOnly) => assert_eq!(packets, Vec::from_iter(model.drain(..count))),
                (true, _) => model.extend(packets),
            }
            assert_eq!(pipe.length(), model.len());
        }
    }
}

#[test]
fn a_later_commit_does_not_release_an_open_reservation() {
    let mut pipe = Pipe::new(1);
    let [first, second] = [2, 3].map(|count| pipe.reserve(WriteOnly, count));
    pipe.commit(WriteOnly, second);
    assert_eq!((pipe.length(), pipe.reserve(ReadOnly, 1)), (0, 0));
    pipe.commit(WriteOnly, first);
    assert_eq!(pipe.length(), 5);

    let [first, second] = [1, 1].map(|count| pipe.reserve(ReadOnly, count));
    pipe.commit(ReadOnly, second);
    assert_eq!(pipe.reserve(WriteOnly, 1), 0);
    pipe.commit(ReadOnly, first);
    assert_ne!(pipe.reserve(WriteOnly, 2), 0);
}

/// The interpreter faults on any access past the last packet.
#[test]
fn no_id_or_index_writes_outside_the_packets() {
    let mut pipe = Pipe::new(4);
    let header = pipe.memory[..pipe::HEADER_BYTES].to_vec();
    let halves = [0, 1, 5, 6, 11, FAILED - 1, FAILED];
    for id in halves.iter().flat_map(|&low| [1, 6, FAILED].map(|high| high << 32 | low)) {
        for index in halves {
            let status = pipe.transfer(WriteOnly, id, index as usize, &mut [7; 4]);
            assert!(status == FAILED || index < id >> 32, "id {id:#x}, index {index}");
        }
    }
    assert_eq!(pipe.memory[..pipe::HEADER_BYTES], header);
}
