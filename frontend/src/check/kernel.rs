//! Checks a kernel's parameters, and describes them as `clGetKernelArgInfo` does.

use cranecl_ir::{KernelParam, ParamKind, Qualifiers, Space};

use super::Checker;
use super::function::Param;
use crate::ast::SpecifierKind;
use crate::options::Version;
use crate::program::FunctionId;
use crate::types::{Handle, Kind};

impl Checker<'_, '_> {
    pub(super) fn describe_kernel(&mut self, id: FunctionId, params: &[Param]) {
        let described = params.iter().filter_map(|param| self.kernel_param(param)).collect();
        self.program.functions[id].kernel.get_or_insert_default().params = described;
    }

    fn kernel_param(&mut self, param: &Param) -> Option<KernelParam> {
        let kind = self.param_kind(param).map_err(|help| {
            if let Some(help) = help {
                let message = format!("a kernel cannot take {}", self.show(param.ty.id));
                self.error(param.name.span, message).help(help);
            }
        });
        let qualifiers = self.program.types.pointee(param.ty.id).map(|pointee| Qualifiers {
            is_const: pointee.is_read_only(),
            is_volatile: pointee.is_volatile,
            is_restrict: param.ty.is_restrict,
        });
        Some(KernelParam {
            name: self.context.symbols[param.name.symbol].to_owned(),
            type_name: self.reported_type_name(param),
            kind: kind.ok()?,
            qualifiers: qualifiers.unwrap_or_default(),
            fields: self.program.types.field_runs(param.ty.id).map(Into::into),
        })
    }

    /// What the host passes, or else advice, unless the type is already in error.
    fn param_kind(&self, param: &Param) -> Result<ParamKind, Option<&'static str>> {
        let (types, ty) = (&self.program.types, param.ty.id);
        let shares_pointers = self.context.options.version >= Version::V2_0;
        Ok(match types.kind(ty) {
            Kind::Scalar(element) => ParamKind::Value { element, components: 1 },
            Kind::Vector(element, components) => ParamKind::Value { element, components },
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
