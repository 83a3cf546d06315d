//! Stand-ins for what other crates do not export yet.

use cranecl_ir::Module;

pub(crate) mod passes {
    pub(crate) struct Options {
        pub(crate) inline_only_barriers: bool,
    }

    pub(crate) fn optimize(_: &mut super::Module, options: &Options) -> Result<(), String> {
        Err(format!("the optimizer is not built yet ({})", options.inline_only_barriers))
    }
}
