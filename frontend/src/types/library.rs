//! Translates types to and from those of the builtin library.

use cranecl_ir::Element;
use cranecl_stdlib::{Pointee, Pointer, Ty};

use super::{Handle, Kind, Qualified, TypeId, Types};

impl Types {
    pub fn to_library(&self, id: TypeId) -> Ty {
        match self.kind(id) {
            Kind::Void => Ty::Void,
            Kind::Bool => Ty::Bool,
            Kind::Scalar(element) => Ty::Number(element, 1),
            Kind::Vector(element, count) => Ty::Number(element, count),
            Kind::Wide { is_signed } => {
                Ty::Number(if is_signed { Element::Long } else { Element::Ulong }, 1)
            }
            Kind::Image(shape, access) => Ty::Image(shape, access),
            Kind::Sampler => Ty::Sampler,
            Kind::Event => Ty::Event,
            Kind::Pipe(packet, access) => Ty::Pipe(access, self.size(packet) as u32),
            Kind::Handle(Handle::Reservation) => Ty::ReserveId,
            Kind::Pointer(target) => Ty::Pointer(Pointer {
                space: target.space(),
                is_const: target.is_const,
                is_volatile: target.is_volatile,
                pointee: match self.kind(target.id) {
                    Kind::Void => Pointee::Void,
                    Kind::Scalar(element) => Pointee::Number(element, 1),
                    Kind::Vector(element, count) => Pointee::Number(element, count),
                    Kind::Atomic(element) => Pointee::Atomic(element),
                    Kind::AtomicFlag => Pointee::AtomicFlag,
                    Kind::Event => Pointee::Event,
                    _ => Pointee::Other,
                },
            }),
            _ => Ty::Other,
        }
    }

    pub fn intern_library(&mut self, ty: Ty) -> TypeId {
        let kind = match ty {
            Ty::Void | Ty::Other | Ty::Pipe(..) => return TypeId::VOID,
            Ty::ReserveId => Kind::Handle(Handle::Reservation),
            Ty::Bool => return TypeId::BOOL,
            Ty::Number(element, count) => return self.vector(element, count),
            Ty::Image(shape, access) => Kind::Image(shape, access),
            Ty::Sampler => Kind::Sampler,
            Ty::Event => Kind::Event,
            Ty::Pointer(Pointer { space, pointee, is_const, is_volatile }) => {
                let id = match pointee {
                    Pointee::Void | Pointee::Other => TypeId::VOID,
                    Pointee::Number(element, count) => self.vector(element, count),
                    Pointee::Atomic(element) => self.intern(Kind::Atomic(element)),
                    Pointee::AtomicFlag => self.intern(Kind::AtomicFlag),
                    Pointee::Event => self.intern(Kind::Event),
                };
                Kind::Pointer(Qualified { is_const, is_volatile, ..id.within(space) })
            }
        };
        self.intern(kind)
    }
}
