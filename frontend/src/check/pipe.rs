//! Checks what the library's signatures cannot say about pipes: the types of their packets.

use cranecl_ir::ImageAccess;

use super::Checker;
use crate::program::NodeId;
use crate::source::Span;
use crate::types::{Kind, TypeId};

impl Checker<'_, '_> {
    /// The type `pipe packet`, which is read-only until a qualifier says otherwise.
    pub(super) fn pipe_of(&mut self, packet: TypeId, span: Span) -> TypeId {
        let types = &self.program.types;
        let is_data = matches!(
            types.kind(types.innermost(packet)),
            Kind::Error | Kind::Bool | Kind::Scalar(_) | Kind::Vector(..) | Kind::Record(_)
        );
        if !is_data || (types.is_complete(packet) && types.size(packet) == 0) {
            self.error(span, format!("a pipe cannot carry {}", self.show(packet)));
            return TypeId::ERROR;
        }
        match self.sized(packet, |_| "a packet".into(), span) {
            TypeId::ERROR => TypeId::ERROR,
            _ => self.program.types.intern(Kind::Pipe(packet, ImageAccess::ReadOnly)),
        }
    }

    /// The argument of `read_pipe` or `write_pipe` that points to the packet.
    pub(super) fn packet_pointer(&mut self, pipe: NodeId, pointer: NodeId) -> NodeId {
        let types = &self.program.types;
        let pointee = types.pointee(self.ty(pointer)).map(|pointee| pointee.id);
        match types.kind(self.ty(pipe)) {
            Kind::Pipe(packet, _) if pointee != Some(packet) => {
                let (packet, given) = (self.show(packet), self.show_type_of(pointer));
                let message = format!("the pipe carries {packet}, but this is {given}");
                self.refuse(self.span(pointer), message)
            }
            _ => pointer,
        }
    }
}
