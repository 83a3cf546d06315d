//! Checks a kernel's parameters, and describes them as `clGetKernelArgInfo` does.

use cranecl_ir::{Content, Element, Field, KernelParam, ParamKind, Qualifiers, Space};

use super::Checker;
use super::function::Param;
use crate::ast::SpecifierKind;
use crate::options::Version;
use crate::program::FunctionId;
use crate::source::Span;
use crate::stack::with_stack;
use crate::types::{Handle, Kind, TypeId};

impl Checker<'_, '_> {
    pub(super) fn describe_kernel(&mut self, id: FunctionId, params: &[Param]) {
        let described =
            params.iter().filter_map(|param| self.kernel_param(param, "a kernel")).collect();
        self.program.functions[id].kernel.get_or_insert_default().params = described;
    }

    /// Describes the kernel through which the host calls a function: see `lower::export`.
    pub(super) fn describe_export(&mut self, id: FunctionId, params: &[Param]) {
        let mut described: Vec<_> =
            params.iter().filter_map(|it| self.kernel_param(it, "an exported function")).collect();
        let (result, span) = (self.program.functions[id].result, self.program.functions[id].span);
        let (types, name) = (&self.program.types, self.program.functions[id].name);
        if self.program.exports.iter().any(|it| self.program.functions[it.0].name == name) {
            self.error(span, "an exported function cannot be overloaded");
            return;
        }
        let pointee = match types.kind(result) {
            Kind::Void | Kind::Error => return self.program.exports.push((id, described)),
            Kind::Bool => Some((Element::Uchar, 1)),
            Kind::Scalar(_) | Kind::Vector(..) => types.shape(result),
            Kind::Record(_) if !types.holds_pointer(result) => None,
            _ => {
                self.error(
                    span,
                    format!("an exported function cannot return {}", self.show(result)),
                );
                return;
            }
        };
        described.push(KernelParam {
            name: cranecl_ir::Kernel::RESULT.into(),
            type_name: types.describe(result.into(), &self.context.symbols),
            kind: ParamKind::Pointer { space: Space::Global, pointee, stride: types.size(result) },
            qualifiers: Qualifiers::default(),
            content: self.aggregate_content(result),
        });
        self.program.exports.push((id, described));
    }

    pub(super) fn report_missing_exports(&mut self) {
        for name in &self.context.options.exports {
            let (functions, symbols) = (&self.program.functions, &self.context.symbols);
            if !self.program.exports.iter().any(|it| symbols[functions[it.0].name] == **name) {
                self.error(Span::default(), format!("there is no function `{name}` to export"));
            }
        }
    }

    /// The layout of the struct or array that `ty` is or points to, for [`KernelParam::content`].
    fn aggregate_content(&mut self, ty: TypeId) -> Content {
        let ty = self.program.types.pointee(ty).map_or(ty, |pointee| pointee.id);
        if self.program.types.is_aggregate(ty) { self.content(ty) } else { Content::Opaque }
    }

    fn content(&mut self, ty: TypeId) -> Content {
        let types = &self.program.types;
        let item = types.innermost(ty);
        let (size, count) = (types.size(item), types.size(ty) / types.size(item).max(1));
        let (element, components) = match types.kind(item) {
            Kind::Scalar(element) | Kind::Atomic(element) => (element, 1),
            Kind::Vector(element, components) => (element, components),
            Kind::Bool => (Element::Uchar, 1),
            Kind::Record(id) if types.records[id].is_complete && !types.records[id].is_union => {
                if !self.described.contains_key(&item) {
                    let members = types.records[id].fields.clone();
                    let fields =
                        with_stack(|| members.iter().flat_map(|it| self.fields(it)).collect());
                    self.described.insert(item, fields);
                }
                return Content::Structs { fields: self.described[&item].clone(), size, count };
            }
            _ => return Content::Opaque,
        };
        Content::Numbers { element, components, count }
    }

    /// One member, or those of an anonymous struct.
    fn fields(&mut self, member: &crate::types::Field) -> Vec<Field> {
        let (content, offset) = (self.content(member.ty.id), member.offset);
        let (types, symbols) = (&self.program.types, &self.context.symbols);
        match (member.name, content) {
            (None, Content::Structs { fields, .. }) => {
                fields.iter().map(|it| Field { offset: offset + it.offset, ..it.clone() }).collect()
            }
            (name, content) => vec![Field {
                name: name.map_or("", |it| &symbols[it]).into(),
                type_name: types.describe(member.ty.id.into(), symbols),
                offset,
                size: types.size(member.ty.id),
                content,
            }],
        }
    }

    fn kernel_param(&mut self, param: &Param, subject: &str) -> Option<KernelParam> {
        let kind = self.param_kind(param).map_err(|help| {
            if let Some(help) = help {
                let message = format!("{subject} cannot take {}", self.show(param.ty.id));
                self.error(param.name.span, message).help(help);
            }
        });
        let qualifiers = self.program.types.pointee(param.ty.id).map(|pointee| Qualifiers {
            is_signless: false,
            is_const: pointee.is_read_only(),
            is_volatile: pointee.is_volatile,
            is_restrict: param.ty.is_restrict,
        });
        Some(KernelParam {
            name: self.context.symbols[param.name.symbol].to_owned(),
            type_name: self.reported_type_name(param),
            kind: kind.ok()?,
            qualifiers: qualifiers.unwrap_or_default(),
            content: self.aggregate_content(param.ty.id),
        })
    }

    /// What the host passes, or else advice, unless the type is already in error.
    fn param_kind(&self, param: &Param) -> Result<ParamKind, Option<&'static str>> {
        let (types, ty) = (&self.program.types, param.ty.id);
        let shares_pointers = self.context.options.version >= Version::V2_0;
        Ok(match types.kind(ty) {
            Kind::Scalar(element) => ParamKind::Value { element, components: 1 },
            Kind::Vector(element, components) => ParamKind::Value { element, components },
            Kind::Wide { .. } => {
                ParamKind::Value { element: self.program.element(ty), components: 2 }
            }
            Kind::Image(shape, access) => ParamKind::Image(shape, access),
            Kind::Sampler => ParamKind::Sampler,
            Kind::Handle(Handle::Queue) => ParamKind::Queue,
            Kind::Pipe(packet, access) => {
                ParamKind::Pipe { access, packet_bytes: types.size(packet) as u32 }
            }
            Kind::Record(_) if types.holds_pointer(ty) && !shares_pointers => {
                return Err(Some(
                    "it holds a pointer; pass each pointer as a parameter of its own",
                ));
            }
            Kind::Record(_) => ParamKind::Aggregate { size: types.size(ty) },
            Kind::Pointer(target) if matches!(target.space(), Space::Private | Space::Generic) => {
                return Err(Some("say where it points: `global`, `constant` or `local`"));
            }
            Kind::Pointer(target) if types.pointee(target.id).is_some() && !shares_pointers => {
                return Err(Some("a pointer to a pointer needs OpenCL C 2.0"));
            }
            Kind::Pointer(target) => ParamKind::Pointer {
                space: target.space(),
                pointee: match types.kind(target.id) {
                    Kind::Atomic(element) => Some((element, 1)),
                    _ => types.shape(target.id),
                },
                stride: types.size(target.id).max(1),
            },
            Kind::Error => return Err(None),
            Kind::Bool => return Err(Some("use an integer type")),
            _ => return Err(Some("the host has no such type")),
        })
    }

    /// The type as it was declared, without qualifiers or blanks, and with `uint` for `unsigned`.
    fn reported_type_name(&self, param: &Param) -> String {
        let (types, symbols) = (&self.program.types, &self.context.symbols);
        let syntax = &self.ast.type_names[param.syntax];
        let (mut base, mut suffix) = (param.ty.id, String::new());
        if let Kind::Pipe(packet, _) = types.kind(base) {
            base = packet;
        }
        for _ in &syntax.declarator.derivations {
            match types.kind(base) {
                Kind::Pointer(pointee) => (base, suffix) = (pointee.id, format!("*{suffix}")),
                Kind::Array(element, length) => {
                    (base, suffix) = (element, format!("[{}]{suffix}", length.unwrap_or(0)));
                }
                _ => break,
            }
        }
        let spelt = syntax.specifiers.iter().find_map(|specifier| match &specifier.kind {
            SpecifierKind::Named(name) => Some(symbols[*name].to_owned()),
            SpecifierKind::Enum(it) => it.tag.map(|tag| format!("enum {}", &symbols[tag.symbol])),
            _ => None,
        });
        spelt.unwrap_or_else(|| types.describe(base.into(), symbols)) + &suffix
    }
}
