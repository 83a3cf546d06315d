//! A pipe whose two ends are in use at once.

use cranecl::{NdRange, Pipe, Settings, Source};

/// Groups write and read in turns. A packet says four times over who sent it.
const SOURCE: &str = "
    kernel void exchange(write_only pipe int4 out, read_only pipe int4 in, global int *balances,
                         global int *received, int is_sending) {
        int id = get_global_id(0);
        int4 packet = id;
        if (is_sending && get_group_id(0) % 2 == 0) {
            if (write_pipe(out, &packet) == 0) atomic_inc(&balances[id]);
        } else if (read_pipe(in, &packet) == 0) {
            atomic_sub(&balances[packet.x], all(packet == packet.x) ? 1 : 1000);
            atomic_inc(received);
        }
    }";

#[test]
fn each_packet_arrives_once_and_whole_while_threads_use_both_ends() {
    const ITEMS: usize = 1 << 17;
    let program = Source::new(SOURCE).options("-cl-std=CL3.0").build().unwrap();
    let kernel = program.kernel("exchange").unwrap();
    for width in [1, 16] {
        let pipe = Pipe::<[i32; 4]>::new(37).unwrap();
        let (mut balances, mut received) = (vec![0; ITEMS], [0]);
        let settings = Settings::new().width(width).threads(4);
        for (items, is_sending) in [(ITEMS, 1), (64, 0)] {
            let range = NdRange::new([items]).local([16]);
            let arguments = (&pipe, &pipe, &mut balances[..], &mut received, is_sending);
            kernel.launch_with(range, arguments, &settings).unwrap();
        }
        assert_eq!(balances.iter().position(|&balance| balance != 0), None);
        assert!(received[0] >= 16);
    }
}
