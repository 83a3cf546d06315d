//! `cranecl check`

use crate::failure::Outcome;
use crate::source::{BUILD_OPTIONS_HELP, Input};

#[derive(clap::Args)]
#[command(after_help = BUILD_OPTIONS_HELP)]
pub struct Check {
    #[command(flatten)]
    input: Input,
}

impl Check {
    pub fn execute(self) -> Outcome {
        self.input.build().map(drop)
    }
}
