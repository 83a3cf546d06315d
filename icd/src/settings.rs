//! The `CRANECL_` environment variables, which are read once.

use std::io::Write;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use cranecl_runtime::{Listener, Printer, Safety, Tuning};
use opencl_sys::*;

/// What the environment asks for.
#[derive(Clone)]
pub(crate) struct Settings {
    /// How every kernel is launched.
    pub(crate) launch: cranecl_runtime::Settings,
    /// Whether to print how a kernel was vectorized, each time that it is compiled.
    pub(crate) explains: bool,
    pub(crate) device_type: cl_device_type,
}

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let variable = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
    let (settings, complaints) = parse(variable);
    complaints.iter().for_each(|complaint| print(complaint));
    settings
});

pub(crate) fn get() -> &'static Settings {
    &SETTINGS
}

/// How many threads a command may use.
pub(crate) fn threads() -> usize {
    get().launch.threads.unwrap_or_else(cranecl_runtime::default_threads)
}

/// Writes to standard error, which the application may have closed.
pub(crate) fn print(message: &str) {
    _ = std::io::stderr().write_all(format!("cranecl: {}\n", message.trim_end()).as_bytes());
}

/// Writes a kernel's output after what the host has printed, which C's library may be holding back.
fn print_in_order(text: &[u8]) {
    cranecl_runtime::process::flush_c_output();
    let mut output = std::io::stdout().lock();
    if let Err(error) = output.write_all(text).and_then(|()| output.flush()) {
        static TOLD: std::sync::Once = std::sync::Once::new();
        TOLD.call_once(|| print(&format!("error: cannot write the output of `printf`: {error}")));
    }
}

type Setter = fn(&mut Settings, &str) -> Result<(), String>;

const VARIABLES: [(&str, Setter); 10] = [
    ("CRANECL_DEVICE_TYPE", |settings, text| {
        settings.device_type = match &*text.to_ascii_lowercase() {
            "cpu" => CL_DEVICE_TYPE_CPU,
            "gpu" => CL_DEVICE_TYPE_GPU,
            "accelerator" => CL_DEVICE_TYPE_ACCELERATOR,
            _ => return Err("it must be cpu, gpu or accelerator".into()),
        };
        Ok(())
    }),
    ("CRANECL_CHECK", |settings, text| {
        settings.launch.safety = match text {
            "0" => Safety::Unchecked,
            "1" => Safety::Checked,
            "all" => Safety::Sanitized,
            _ => return Err("it must be 0, 1 or all".into()),
        };
        settings.launch.listener =
            (text == "all").then(|| Listener(Arc::new(crate::findings::hear)));
        Ok(())
    }),
    ("CRANECL_EXPLAIN", |settings, text| switch(text).map(|on| settings.explains = on)),
    ("CRANECL_PERF", |_, folder| {
        cranecl_runtime::record_for_perf(folder.as_ref()).map_err(|error| error.to_string())
    }),
    ("CRANECL_TIMEOUT", |settings, text| {
        let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let limit = limit.filter(|limit| !limit.is_zero());
        settings.launch.timeout = Some(limit.ok_or("it must be a positive number of seconds")?);
        Ok(())
    }),
    ("CRANECL_THREADS", |settings, text| number(text).map(|n| settings.launch.threads = Some(n))),
    ("CRANECL_TUNE", |settings, text| {
        switch(text).map(|on| settings.launch.tuning = if on { Tuning::Auto } else { Tuning::Off })
    }),
    ("CRANECL_STRATEGY", |settings, text| text.parse().map(|it| settings.launch.strategy = it)),
    ("CRANECL_WIDTH", |settings, text| {
        number(text).map(|n| settings.launch.strategy.width = Some(n))
    }),
    ("CRANECL_VECTOR_BITS", |settings, text| {
        number(text).map(|n| settings.launch.strategy.vector_bits = Some(n))
    }),
];

/// Gives the settings, and a complaint about each variable that had to be ignored.
fn parse(variable: impl Fn(&str) -> Option<String>) -> (Settings, Vec<String>) {
    let (safety, printer) = (Safety::Guarded, Some(Printer(Arc::new(print_in_order))));
    let launch = cranecl_runtime::Settings { safety, printer, ..Default::default() };
    let (mut settings, mut complaints) =
        (Settings { launch, explains: false, device_type: CL_DEVICE_TYPE_CPU }, Vec::new());
    for (name, set) in VARIABLES {
        let Some(text) = variable(name).filter(|text| !text.trim().is_empty()) else { continue };
        let mut changed = settings.clone();
        let outcome = set(&mut changed, text.trim());
        match outcome.and_then(|()| changed.launch.validate().map_err(|error| error.to_string())) {
            Ok(()) => settings = changed,
            Err(reason) => complaints.push(format!("ignoring {name}={text}: {reason}")),
        }
    }
    (settings, complaints)
}

fn switch(text: &str) -> Result<bool, String> {
    match text {
        "0" => Ok(false),
        "1" => Ok(true),
        _ => Err("it must be 0 or 1".into()),
    }
}

fn number<T: FromStr<Err: ToString>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        parse(|name| Some(variables.iter().find(|(other, _)| *other == name)?.1.into()))
    }

    #[test]
    fn every_variable_is_read() {
        let (settings, complaints) = parsed(&[
            ("CRANECL_CHECK", "1"),
            ("CRANECL_TIMEOUT", "0.25"),
            ("CRANECL_THREADS", " 3 "),
            ("CRANECL_WIDTH", "8"),
            ("CRANECL_VECTOR_BITS", "128"),
        ]);
        assert_eq!(complaints, [""; 0]);
        assert_eq!(settings.launch.safety, Safety::Checked);
        assert_eq!(settings.launch.timeout, Some(Duration::from_millis(250)));
        assert_eq!(settings.launch.threads, Some(3));
        assert_eq!(
            (settings.launch.strategy.width, settings.launch.strategy.vector_bits),
            (Some(8), Some(128))
        );
    }

    #[test]
    fn a_wrong_value_is_named_and_spoils_no_other() {
        let (settings, complaints) = parsed(&[
            ("CRANECL_CHECK", ""),
            ("CRANECL_TIMEOUT", "-1"),
            ("CRANECL_THREADS", "0"),
            ("CRANECL_WIDTH", "4"),
        ]);
        assert_eq!(
            (settings.launch.timeout, settings.launch.threads, settings.launch.strategy.width),
            (None, None, Some(4))
        );
        assert_eq!(complaints.len(), 2);
        assert!(complaints[0].contains("CRANECL_TIMEOUT=-1"));
        assert!(complaints[1].contains("CRANECL_THREADS=0"));
    }
}
