//! The program with which `packaging/build` tries the `cranecl` crate as a dependency.

fn main() -> Result<(), cranecl::Error> {
    let program = cranecl::Program::build(
        "kernel void squares(global int *x) { int i = get_global_id(0); x[i] = i * i; }",
    )?;
    let mut x = [0; 4];
    program.kernel("squares")?.launch(x.len(), (&mut x,))?;
    println!("{x:?}");
    Ok(())
}
