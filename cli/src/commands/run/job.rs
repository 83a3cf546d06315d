//! A launch that is ready to be made, once or often.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cranecl_runtime::{
    FindingKind, Kernel, NdRange, Printer, Reach, Report, Safety, Settings, Tracked, Unwritten,
};

use crate::arguments::Arguments;
use crate::failure::Outcome;
use crate::terminal;

pub struct Job {
    pub kernel: Kernel,
    pub range: NdRange,
    pub settings: Settings,
    pub arguments: Arguments,
    /// The buffers as they were given, if there may be more than one launch.
    pub inputs: Option<Vec<Vec<u8>>>,
    pub build_time: Duration,
    pub launches: u32,
    /// What sanitizing has found, by its key.
    pub findings: Arc<Mutex<HashMap<String, FindingKind>>>,
}

impl Job {
    /// Launches the kernel on the inputs as they were given. Only the first launch prints.
    pub fn launch(&mut self) -> Outcome<Report> {
        let mut settings = self.settings.clone();
        if let Some(inputs) = self.inputs.as_ref().filter(|_| self.launches > 0) {
            self.arguments.restore(inputs);
            // SAFETY: the command makes one launch at a time, and none is running.
            unsafe { self.kernel.program().reset_variables() };
        }
        self.launches += 1;
        self.silence();
        // Code that can be cancelled is slower, so Ctrl-C simply ends the process unless that would
        // lose what the kernel has printed.
        let may_print = !self.kernel.program().module().host_calls.is_empty();
        settings.cancel = may_print.then(|| terminal::INTERRUPT.clone());
        let _exit = may_print.then(terminal::delay_exit);
        let unset = self.arguments.unset().filter(|_| settings.safety == Safety::Sanitized);
        let unset = unset
            .map(|it| Ok((it.as_ptr().addr() as u64, Unwritten::new(it.size())?)))
            .collect::<Outcome<Vec<_>>>()?;
        let tracked: Vec<_> = unset.iter().map(|it| Tracked(it.0, &it.1)).collect();
        let reach = Reach { tracked: &tracked, ..Reach::default() };
        // SAFETY: the buffers are ours, apart from each other, and unused until the launch returns.
        // With `--unchecked` the user vouches for the kernel.
        Ok(unsafe {
            self.kernel.launch_reaching(&self.range, &self.arguments.lend(), reach, &settings)
        }?)
    }

    /// Drops what later launches print.
    pub fn silence(&mut self) {
        self.settings.printer = Some(Printer(Arc::new(|_| ())));
    }
}

/// The time after which a changed kernel counts as endless, if the unchanged one took `usual`.
pub fn time_limit(usual: Duration) -> Duration {
    20 * usual + Duration::from_secs(2)
}
