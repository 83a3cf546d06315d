//! Takes the sampler's place on systems without a timer signal.

use std::io;

use cranecl_runtime::Symbol;

pub enum Sampler {}

impl Sampler {
    pub fn start(_: &[Symbol]) -> io::Result<Self> {
        Err(io::Error::other("this system has no timer signal. Use --count instead"))
    }

    pub fn count(&self) -> usize {
        match *self {}
    }

    pub fn stop(self) -> (Vec<usize>, usize) {
        match self {}
    }
}
