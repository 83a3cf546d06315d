//! `cranecl opt`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use cranecl_runtime::ir::passes::PASSES;
use cranecl_runtime::ir::schedule::{DEFAULT, Event, Schedule};
use cranecl_runtime::ir::text::{self, Numbering};
use similar::TextDiff;

use crate::data::output;
use crate::failure::Outcome;
use crate::passes::{PassFlags, names, pruned};
use crate::source::{BUILD_OPTIONS_HELP, Input};
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = BUILD_OPTIONS_HELP)]
#[command(mut_arg("file", |file| file.required(false).required_unless_present("list_passes")))]
pub struct Opt {
    #[command(flatten)]
    input: Option<Input>,

    /// Name the passes
    #[arg(long)]
    list_passes: bool,

    /// Save the IR instead of printing it
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    #[command(flatten)]
    passes: PassFlags,

    /// Show the IR on standard error after these passes, or after `all`
    #[arg(long, value_name = "A,B", default_value = "", hide_default_value = true)]
    print_after: String,

    /// The same, but show only what each changed
    #[arg(long, value_name = "A,B", default_value = "", hide_default_value = true)]
    diff_after: String,

    /// Verify the IR after each pass
    #[arg(long)]
    verify_each: bool,

    /// Show the time that each pass took
    #[arg(long)]
    time_passes: bool,
}

impl Opt {
    pub fn execute(self) -> Outcome {
        let Some(input) = self.input.as_ref().filter(|_| !self.list_passes) else {
            return terminal::print(pass_list());
        };
        let watched = names(&self.print_after).chain(names(&self.diff_after));
        watched
            .filter(|&name| name != "all")
            .try_for_each(|name| Schedule::default().push(name))?;
        let (mut schedule, mut module) = self.passes.schedule(&input.build()?)?;
        schedule.verifies_each = self.verify_each;

        let mut before = text::print_numbered(&module, Numbering::Stored);
        let mut times = BTreeMap::<String, (Duration, u32)>::new();
        schedule.run(
            &mut module,
            Some(&mut |event| {
                let (time, runs) = times.entry(event.pass.into()).or_default();
                (*time, *runs) = (*time + event.time, *runs + 1);
                self.show(&event, &mut before);
            }),
        )?;
        if self.time_passes {
            terminal::remark(&time_table(times));
        }
        output::save_or_print(self.output.as_deref(), &text::print(&pruned(module)?))
    }

    fn show(&self, event: &Event<'_>, before: &mut String) {
        if self.print_after.is_empty() && self.diff_after.is_empty() {
            return;
        }
        let is_in =
            |list| names(list).any(|name| matches!(name, "all" | DEFAULT) || name == event.pass);
        let after = text::print_numbered(event.module, Numbering::Stored);
        let heading = format!("// after pass {}, `{}`", event.number, event.pass);
        if is_in(&self.print_after) {
            terminal::remark(&format!("{heading}\n{after}"));
        }
        if is_in(&self.diff_after) && after != *before {
            let diff =
                TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&*before, &after);
            terminal::remark(&format!("{heading}\n{}", diff.unified_diff().context_radius(2)));
        }
        *before = after;
    }
}

fn pass_list() -> String {
    let passes = PASSES.iter().map(|pass| (pass.name, pass.description));
    let all = [(DEFAULT, "The usual pipeline")].into_iter().chain(passes);
    all.map(|(name, description)| format!("{name:16}{description}\n")).collect()
}

fn time_table(times: BTreeMap<String, (Duration, u32)>) -> String {
    let mut rows = Vec::from_iter(times);
    rows.sort_by_key(|&(_, (time, _))| std::cmp::Reverse(time));
    let total =
        rows.iter().fold((Duration::ZERO, 0), |sum, (_, row)| (sum.0 + row.0, sum.1 + row.1));
    let row = |(name, (time, runs)): (String, (Duration, u32))| {
        format!("{name:16}{runs:>5}{:>11.3} ms\n", time.as_secs_f64() * 1e3)
    };
    let rows: String = rows.into_iter().chain([("total".into(), total)]).map(row).collect();
    format!("pass             runs          time\n{rows}")
}
