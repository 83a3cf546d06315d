//! `cranecl builtins`

use cranecl_stdlib::manual::{self, Article, Section};
use cranecl_stdlib::{LATEST_VERSION, missing_feature, names};

use crate::failure::{Failure, Outcome};
use crate::terminal;

const LINE_WIDTH: usize = 100;

#[derive(clap::Args)]
pub struct Builtins {
    /// A builtin, such as `clamp` or `convert_int4_sat`. Without one, all are listed
    name: Option<String>,
}

impl Builtins {
    pub fn execute(self) -> Outcome {
        terminal::print(match self.name {
            Some(name) => describe(&manual::article(&name).ok_or_else(|| unknown(&name))?),
            None => manual::sections().iter().map(list).collect::<Vec<_>>().join("\n"),
        })
    }
}

fn list(section: &Section) -> String {
    let mut lines = vec![section.title.to_owned(), " ".to_owned()];
    for Article { name, .. } in &section.articles {
        match lines.last_mut() {
            Some(line) if line.len() + name.len() < LINE_WIDTH => line.extend([" ", name]),
            _ => lines.push(format!("  {name}")),
        }
    }
    lines.join("\n") + "\n"
}

fn describe(article: &Article) -> String {
    let mut paragraphs = vec![article.signatures.join("\n")];
    paragraphs.extend(article.bound.map(|bound| format!("Error: {bound}")));
    if article.since > 120 {
        paragraphs.push("Needs -cl-std=CL3.0".into());
    }
    paragraphs.push(manual::LEGEND.replace('`', ""));
    paragraphs.join("\n\n") + "\n"
}

fn unknown(name: &str) -> Failure {
    if let Some(feature) = missing_feature(name) {
        return Failure::usage(format!("`{name}` needs {feature}, which cranecl does not have"));
    }
    let names = names(LATEST_VERSION);
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let hint = match similar::get_close_matches(name, &names, 1, 0.6)[..] {
        [nearest] => format!("did you mean `{nearest}`?"),
        _ => "`cranecl builtins` lists them".into(),
    };
    Failure::usage(format!("no builtin is called `{name}`; {hint}"))
}
