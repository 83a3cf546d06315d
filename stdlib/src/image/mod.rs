//! Images and samplers: the formats that the templates can read and write.

mod format;

pub use format::{Format, channel_order, channel_type, formats, sampler, sampler_word};
