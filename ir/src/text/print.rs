//! Prints a module's declarations.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::VERSION;
use super::keywords::{Keyword, is_name_character, usual_type_name, vector_word};
use super::print_body::{BodyPrinter, Numbering};
use crate::{
    Function, FunctionId, Global, GlobalData, Kernel, KernelParam, Linkage, Module, ParamKind,
};

/// A module, with a label for each of its globals.
pub(super) struct Printer<'m> {
    pub module: &'m Module,
    globals: Vec<String>,
}

impl<'m> Printer<'m> {
    pub fn new(module: &'m Module) -> Self {
        let globals = labels('@', module.globals.values().map(|global| global.name.as_str()));
        Self { module, globals }
    }

    pub fn module(&self, numbering: Numbering) -> String {
        let module = self.module;
        let files = list(&module.files, |file| quoted(file.name.as_bytes()));
        let mut text = format!("cir {VERSION}\nfiles({files})\n");
        if !module.globals.is_empty() {
            text += "\n";
        }
        text.extend(module.globals.iter().map(|(global, data)| self.global(global, data)));
        let mut kernels = FxHashMap::default();
        for kernel in &module.kernels {
            text += &self.kernel(kernel);
            kernels.insert(kernel.function, kernel);
        }
        for (id, function) in &module.functions {
            text += "\n";
            text += &self.function(function, kernels.get(&id).copied(), numbering);
        }
        text
    }

    pub fn function(
        &self,
        function: &Function,
        kernel: Option<&Kernel>,
        numbering: Numbering,
    ) -> String {
        BodyPrinter::new(self, function, kernel, numbering).function()
    }

    pub fn global_label(&self, global: Global) -> String {
        self.globals.get(global.index()).cloned().unwrap_or_else(|| format!("<missing {global}>"))
    }

    pub fn function_label(&self, id: FunctionId) -> String {
        match self.module.functions.get(id) {
            Some(function) => format!("@{}", name(&function.name)),
            None => format!("<missing {id}>"),
        }
    }

    fn global(&self, global: Global, data: &GlobalData) -> String {
        let GlobalData { size, align, initial, .. } = data;
        let (linkage, space) = (linkage(data.linkage), data.space.keyword());
        let label = self.global_label(global);
        let mut text = format!("{linkage}data {label} {space} size {size} align {align}");
        let characters = initial.strip_suffix(&[0]).unwrap_or(initial);
        if !characters.is_empty()
            && characters.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        {
            text += &format!(" text({})", quoted(initial));
        } else if !initial.is_empty() {
            let word = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            let row = |bytes: &[u8]| bytes.chunks(4).map(word).collect::<Vec<String>>().join(" ");
            let rows: Vec<_> = initial.chunks(32).map(row).collect();
            text += &match &rows[..] {
                [row] => format!(" hex({row})"),
                _ => format!(" hex(\n    {}\n)", rows.join("\n    ")),
            };
        }
        for pointer in &data.relocations {
            let target = self.global_label(pointer.target);
            text += &format!(" pointer({}, {target}, {})", pointer.offset, pointer.addend);
        }
        text + "\n"
    }

    fn kernel(&self, kernel: &Kernel) -> String {
        let mut text = format!("\nkernel {}(", name(&kernel.name));
        text.extend(kernel.params.iter().map(|param| format!("\n    {},", kernel_param(param))));
        text += if kernel.params.is_empty() { ") = " } else { "\n) = " };
        text += &self.function_label(kernel.function);
        if let Some(size) = kernel.required_local_size {
            text += &format!(" local_size({})", list(size, |extent| extent.to_string()));
        }
        if let Some(size) = kernel.required_sub_group_size {
            text += &format!(" sub_group_size({size})");
        }
        if !kernel.attributes.is_empty() {
            text += &format!(" attributes {}", quoted(kernel.attributes.as_bytes()));
        }
        text + "\n"
    }
}

fn kernel_param(param: &KernelParam) -> String {
    let qualifiers = [
        (param.qualifiers.is_const, "const "),
        (param.qualifiers.is_restrict, "restrict "),
        (param.qualifiers.is_volatile, "volatile "),
        (param.qualifiers.is_signless, "signless "),
    ];
    let mut text = name(&param.name) + ": ";
    text.extend(qualifiers.iter().filter(|(is_set, _)| *is_set).map(|(_, word)| *word));
    text += &match param.kind {
        ParamKind::Value { element, components } => vector_word(element, components),
        ParamKind::Aggregate { size } => format!("bytes({size})"),
        ParamKind::Pointer { space, pointee: Some((element, components)), .. } => {
            format!("{} {}*", space.keyword(), vector_word(element, components))
        }
        ParamKind::Pointer { space, pointee: None, stride } => {
            format!("{} bytes({stride})*", space.keyword())
        }
        ParamKind::Image(shape, access) => format!("{} {}", access.keyword(), shape.keyword()),
        ParamKind::Sampler => "sampler_t".into(),
        ParamKind::Pipe { access, packet_bytes } => {
            format!("{} pipe({packet_bytes})", access.keyword())
        }
        ParamKind::Queue => "queue_t".into(),
    };
    if param.type_name != usual_type_name(param.kind) {
        text += &format!(" as {}", quoted(param.type_name.as_bytes()));
    }
    text
}

pub(super) fn linkage(linkage: Linkage) -> String {
    match linkage {
        Linkage::Internal => String::new(),
        _ => format!("{} ", linkage.keyword()),
    }
}

/// A distinct label for each name: a name that repeats gets `#2`, `#3` and so on.
pub(super) fn labels<'a>(sigil: char, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = FxHashMap::<&str, u32>::default();
    names
        .map(|text| match *seen.entry(text).and_modify(|count| *count += 1).or_insert(1) {
            1 => format!("{sigil}{}", name(text)),
            count => format!("{sigil}{}#{count}", name(text)),
        })
        .collect()
}

/// A name, in quotes if it needs them.
pub(super) fn name(text: &str) -> String {
    if !text.is_empty() && text.chars().all(is_name_character) {
        text.into()
    } else {
        quoted(text.as_bytes())
    }
}

pub(super) fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.escape_ascii())
}

pub(super) fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}
