//! Sub-group operations for a packet that is one sub-group.

use cranecl_ir::{BinaryOp, Query, Type, Value};

use super::emitter::Emitter;

impl Emitter<'_, '_> {
    /// The sub-group or the lane of the work-item with a `local` id.
    pub(super) fn place_in_group(&mut self, query: Query, local: [Value; 3]) -> Value {
        let size = self.vectorizer.prepared.sub_group_size;
        if query == Query::SubGroupLocalId && self.width == size {
            return self.out.int(Type::I64, 0);
        }
        let mut linear = local[2];
        for dimension in [1, 0] {
            let extent = self.query(Query::LocalSize(dimension));
            let before = self.out.binary(BinaryOp::Mul, linear, extent);
            linear = self.add(before, local[usize::from(dimension)]);
        }
        match query {
            Query::SubGroupId => {
                self.out.binary_constant(BinaryOp::UShr, linear, size.ilog2().into())
            }
            _ => self.out.binary_constant(BinaryOp::And, linear, i64::from(size) - 1),
        }
    }
}
