//! Sums a million numbers with work-groups, local memory and barriers, and explains the code.

use cranecl::{Arg, NdRange, Program};

const SOURCE: &str = "
kernel void sum(global const uint *numbers, global ulong *total, local ulong *partial) {
    uint own = get_local_id(0);
    partial[own] = numbers[get_global_id(0)];
    for (uint step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step)
            partial[own] += partial[own + step];
    }
    if (own == 0)
        atom_add(total, partial[0]);
}";

const GROUP: usize = 256;

fn main() -> Result<(), cranecl::Error> {
    let numbers: Vec<u32> = (0..1 << 20).collect();
    let mut total = [0_u64];
    let range = NdRange::new([numbers.len()]).local([GROUP]);
    let sum = Program::build(SOURCE)?.kernel("sum")?;
    let report = sum.launch(range, (&numbers, &mut total, Arg::local::<u64>(GROUP)))?;

    assert_eq!(total[0], numbers.iter().copied().map(u64::from).sum());
    print!("the sum is {}\n\n{}", total[0], report.explain());
    Ok(())
}
