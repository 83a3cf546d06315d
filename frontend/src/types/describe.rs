//! Spells types as the source would.

use cranecl_ir::{ImageAccess, Space};

use super::predeclared::IMAGES;
use super::{Handle, Kind, Qualified, TypeId, Types};
use crate::symbol::Symbols;

pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Local => "local",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Generic => "generic",
    }
}

fn access_name(access: ImageAccess) -> &'static str {
    match access {
        ImageAccess::ReadOnly => "read_only",
        ImageAccess::WriteOnly => "write_only",
        ImageAccess::ReadWrite => "read_write",
    }
}

impl Types {
    /// A spelling such as `global const float4 *`.
    pub fn describe(&self, mut ty: Qualified, symbols: &Symbols) -> String {
        let plain = |id: TypeId| self.describe(id.into(), symbols);
        let mut declarator = String::new();
        let base = loop {
            match self.kind(ty.id) {
                Kind::Pointer(pointee) => {
                    declarator = format!("*{}{declarator}", qualifiers(ty));
                    ty = pointee;
                }
                Kind::Array(element, length) => {
                    if declarator.starts_with('*') {
                        declarator = format!("({})", declarator.trim_end());
                    }
                    let length = length.map(|length| length.to_string()).unwrap_or_default();
                    declarator = format!("{declarator}[{length}]");
                    ty.id = element;
                }
                Kind::AtomicFlag => break "atomic_flag".to_owned(),
                Kind::Error => break "{unknown}".to_owned(),
                Kind::Void => break "void".to_owned(),
                Kind::Bool => break "bool".to_owned(),
                Kind::Wide { is_signed } => {
                    break format!("{}long long", if is_signed { "" } else { "unsigned " });
                }
                Kind::Sampler => break "sampler_t".to_owned(),
                Kind::Event => break "event_t".to_owned(),
                Kind::Scalar(element) => break element.name().to_owned(),
                Kind::Vector(element, count) => break format!("{}{count}", element.name()),
                Kind::Atomic(element) => break format!("atomic_{}", element.name()),
                Kind::Image(shape, access) => {
                    let name = IMAGES.iter().find(|image| image.1 == shape).map(|image| image.0);
                    break format!("{} {}", access_name(access), name.unwrap_or_default());
                }
                Kind::Pipe(packet, access) => {
                    break format!("{} pipe {}", access_name(access), plain(packet));
                }
                Kind::Handle(Handle::Queue) => break "queue_t".to_owned(),
                Kind::Handle(Handle::Event) => break "clk_event_t".to_owned(),
                Kind::Handle(Handle::Reservation) => break "reserve_id_t".to_owned(),
                Kind::Block(signature, _) => {
                    let signature = &self.signatures[signature];
                    let params: Vec<_> = signature.params.iter().copied().map(plain).collect();
                    let params = if params.is_empty() { "void".into() } else { params.join(", ") };
                    break format!("{} (^)({params})", plain(signature.result));
                }
                Kind::Record(record) => {
                    let record = &self.records[record];
                    let keyword = if record.is_union { "union" } else { "struct" };
                    break match (record.tag, record.alias) {
                        (Some(tag), _) => format!("{keyword} {}", &symbols[tag]),
                        (None, Some(alias)) => symbols[alias].to_owned(),
                        (None, None) => format!("{keyword} {{...}}"),
                    };
                }
            }
        };
        let gap = if declarator.starts_with(['*', '(']) { " " } else { "" };
        format!("{}{base}{gap}{}", qualifiers(ty), declarator.trim_end())
    }
}

/// Each qualifier with a blank after it.
fn qualifiers(ty: Qualified) -> String {
    let words = [
        ty.space.map(space_name),
        ty.is_const.then_some("const"),
        ty.is_volatile.then_some("volatile"),
        ty.is_restrict.then_some("restrict"),
    ];
    words.into_iter().flatten().flat_map(|word| [word, " "]).collect()
}
