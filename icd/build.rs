//! Tells the linker what a driver needs in order to live beside the ICD loader.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Elsewhere a library binds to its own names. macOS never unloads one that has thread-local
    // variables, and on Windows the runtime pins it.
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        // The loader exports the same `cl*` names. Were our dispatch table bound to those, every
        // call would recurse for ever.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
        // Our threads may outlive a `dlclose`.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
