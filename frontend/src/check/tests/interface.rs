use cranecl_ir::{LinkTarget, Module, Op, Qualifiers, link};

use super::module;
use crate::Options;

fn count(module: &Module, is_counted: impl Fn(&Op) -> bool) -> usize {
    let values = module.functions.values().flat_map(|function| function.values.values());
    values.filter(|value| is_counted(&value.op)).count()
}

#[test]
fn parameters_are_described_as_declared() {
    let source = "typedef float real; struct S { int a; }; enum E { A };
        __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(unsigned int)))
        kernel void k(global const real *restrict a, constant unsigned char *b, const struct S c,
                      volatile local int4 d[], enum E e, write_only image2d_t f) {}";
    let kernel = &module(source, &Options::default()).kernels[0];
    let names: Vec<_> = kernel.params.iter().map(|param| param.type_name.as_str()).collect();
    assert_eq!(names, ["real*", "uchar*", "struct S", "int4*", "enum E", "image2d_t"]);
    let none = Qualifiers::default();
    let qualifiers: Vec<_> = kernel.params[..4].iter().map(|param| param.qualifiers).collect();
    assert_eq!(
        qualifiers,
        [
            Qualifiers { is_const: true, is_restrict: true, ..none },
            Qualifiers { is_const: true, ..none },
            none,
            Qualifiers { is_volatile: true, ..none },
        ]
    );
    assert_eq!(kernel.required_local_size, Some([4, 2, 1]));
    assert_eq!(kernel.attributes, "reqd_work_group_size(4,2,1) vec_type_hint(uint)");
}

#[test]
fn a_whole_program_keeps_only_what_kernels_reach() {
    let source = "void used(void) {} void spare(void) {} static void hidden(void) {}
        kernel void k() { used(); }";
    let names = |is_linked_later| {
        let module = module(source, &Options { is_linked_later, ..Options::default() });
        let mut names: Vec<_> = module.functions.values().map(|it| it.name.clone()).collect();
        names.sort();
        names
    };
    assert_eq!(names(false), ["k", "used"]);
    assert_eq!(names(true), ["k", "spare", "used"]);
}

#[test]
fn units_that_share_a_header_link() {
    let header = "typedef struct { int a[40]; } S; inline int one(void) { return 1; }
        extern constant int table[]; S make(int); kernel void inner(global int *p, S s);";
    let units = [
        "kernel void outer(global int *p) { inner(p, make(table[*p] + one())); }",
        "constant int table[] = {1, 2}; S make(int a) { return (S){a + one()}; }
         kernel void inner(global int *p, S s) { *p = s.a[0]; }",
    ];
    let options = Options { is_linked_later: true, ..Options::default() };
    let units = units.map(|unit| module(&format!("{header}{unit}"), &options));
    let linked = link(units.into(), LinkTarget::Executable).unwrap();
    cranecl_ir::verifier::verify(&linked).unwrap();
    assert_eq!(linked.kernels.len(), 2);
}

#[test]
fn contraction_needs_the_instruction_and_the_pragma() {
    let body = "kernel void k(global float *p) { p[0] += p[1] * p[2]; p[3] = p[1] * p[1] - 1; }";
    let fused = |pragma: &str, has_fma| {
        let module =
            module(&format!("{pragma}\n{body}"), &Options { has_fma, ..Options::default() });
        count(&module, |op| matches!(op, Op::Fma(..)))
    };
    assert_eq!(fused("", true), 2);
    assert_eq!(fused("", false), 0);
    assert_eq!(fused("#pragma OPENCL FP_CONTRACT OFF", true), 0);
}

#[test]
fn straight_code_and_read_only_tables_need_no_private_memory() {
    let source = "kernel void k(global int4 *p, int i) {
        int primes[] = {2, 3, 5, 7};
        int4 v = *p;
        v.xy += i > 0 && i < 9 ? i : -i;
        *p = v * primes[i & 3];
    }";
    let module = module(source, &Options::default());
    assert_eq!(count(&module, |op| matches!(op, Op::Slot(_) | Op::Phi(_))), 0);
}
