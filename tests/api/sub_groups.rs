//! Sub-groups, which no regrouping of a launch may change.

use cranecl::NdRange;
use cranecl_runtime::{Program, Source};

use crate::kernel;

#[test]
fn sub_groups_are_runs_of_linear_local_ids_however_narrow_the_groups() {
    let source = "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global uint *out) {
        size_t x = get_global_id(0), y = get_global_id(1);
        out[x * get_global_size(1) + y] = 100 * get_sub_group_local_id() + sub_group_reduce_add(1);
    }";
    let program = cranecl::Source::new(source).options("-cl-std=CL2.0").build().unwrap();
    for ([columns, rows], [width, height]) in
        [([4, 60], [2, 6]), ([1, 64], [1, 32]), ([7, 11], [3, 4])]
    {
        let range = NdRange::new([columns, rows]).local([width, height]);
        let mut out = vec![0_u32; columns * rows];
        program.kernel("k").unwrap().launch(range, (&mut out,)).unwrap();
        for (index, &found) in out.iter().enumerate() {
            let (x, y) = (index / rows, index % rows);
            let own_width = width.min(columns - x / width * width);
            let items = own_width * height.min(rows - y / height * height);
            let id = y % height * own_width + x % width;
            assert_eq!(found as usize, 100 * (id % 8) + (items - id / 8 * 8).min(8), "at {x}, {y}");
        }
    }
}

#[test]
fn a_chosen_local_size_has_whole_sub_groups_where_it_can() {
    let sizes = kernel(
        "kernel void k(global uint *out) {
            out[get_global_id(0)] = get_max_sub_group_size() - get_sub_group_size();
        }",
    );
    let mut out = [1_u32; 1000];
    sizes.launch(1000, (&mut out,)).unwrap();
    assert_eq!(out, [0; 1000]);
}

#[test]
fn a_helper_from_another_unit_counts_the_lanes_that_leave_together() {
    let units = [
        "int count(void) { return sub_group_non_uniform_reduce_add(1); }",
        "int count(void);
        kernel void k(global int *out) {
            for (int turn = 0;; turn++)
                if (get_global_id(0) / 2 == turn) { out[get_global_id(0)] = count(); break; }
        }",
    ];
    let source = |text: &str| Source::new("unit", text.as_bytes()).with_options("-cl-std=CL3.0");
    let units = units.map(|text| Program::compile(source(text).unwrap()).unwrap());
    let binary = Program::link(&units, "").unwrap().binary().unwrap();
    let kernel = cranecl::Program::from_binary(&binary).unwrap().kernel("k").unwrap();
    let mut out = [0_i32; 8];
    kernel.launch(NdRange::new([8]).local([8]), (&mut out,)).unwrap();
    assert_eq!(out, [2; 8]);
}
