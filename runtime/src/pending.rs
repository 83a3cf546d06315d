//! Stand-ins for what other crates do not export yet.

use cranecl_ir::{HostCallData, Module};

pub(crate) mod passes {
    pub(crate) struct Options {
        pub(crate) inline_only_barriers: bool,
    }

    pub(crate) fn optimize(_: &mut super::Module, options: &Options) -> Result<(), String> {
        Err(format!("the optimizer is not built yet ({})", options.inline_only_barriers))
    }
}

pub(crate) mod image {
    pub(crate) struct Format {
        pub(crate) order: u32,
        pub(crate) channel_type: u32,
    }

    impl Format {
        pub(crate) fn pixel_bytes(&self) -> Option<u32> {
            None
        }
    }

    pub(crate) fn formats() -> impl Iterator<Item = Format> {
        std::iter::empty()
    }
}

pub(crate) fn render_printf(_: &HostCallData, _: &[u64]) -> Vec<u8> {
    Vec::new()
}
