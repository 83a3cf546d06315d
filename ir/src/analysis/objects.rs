//! Traces each pointer to the object that it was derived from.

use cranelift_entity::SecondaryMap;

use super::{Cfg, Groups};
use crate::{Function, Op, PacketOp, Type, Value};

/// The object of each pointer, through offsets and through the phis and selects that agree.
#[derive(Clone, Debug)]
pub struct Objects(SecondaryMap<Value, Origin>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    Unseen,
    Object(Value),
    Unknown,
}

impl Objects {
    /// Traces every pointer of `function`.
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut origins = SecondaryMap::new();
        origins.resize(function.values.len());
        for (value, data) in function.values.iter().filter(|(_, data)| data.ty == Type::Ptr) {
            origins[value] = match data.op {
                Op::Param(_) | Op::Slot(_) | Op::Global(_) => Origin::Object(value),
                Op::PtrAdd(..) | Op::Phi(_) | Op::Select(..) => Origin::Unseen,
                Op::Packet(PacketOp::Element { .. } | PacketOp::Interleaved { .. }, _) => {
                    Origin::Unseen
                }
                _ => Origin::Unknown,
            };
        }
        let mut flows = Vec::new();
        for &block in cfg.order() {
            for &value in &function.blocks[block].values {
                match *function.op(value) {
                    _ if function.ty(value) != Type::Ptr => {}
                    Op::PtrAdd(base, _) => flows.push((base, value)),
                    Op::Packet(
                        PacketOp::Element { .. } | PacketOp::Interleaved { .. },
                        ref operands,
                    ) => {
                        flows.push((operands[0], value));
                    }
                    Op::Select(_, a, b) => flows.extend([(a, value), (b, value)]),
                    Op::Phi(ref incoming) => {
                        flows.extend(incoming.iter().map(|&(_, source)| (source, value)));
                    }
                    _ => {}
                }
            }
        }

        // An origin changes at most twice, so each flow is followed at most three times.
        let targets = Groups::new(function.values.len(), &flows);
        flows.retain(|&(source, _)| origins[source] != Origin::Unseen);
        while let Some((source, target)) = flows.pop() {
            let merged = match (origins[target], origins[source]) {
                (Origin::Unseen, new) => new,
                (old, new) if old == new => old,
                _ => Origin::Unknown,
            };
            if merged != origins[target] {
                origins[target] = merged;
                flows.extend(targets[target].iter().map(|&next| (target, next)));
            }
        }
        Self(origins)
    }

    /// The `Param`, `Slot` or `Global` leaf that `pointer` belongs to. None if it may be null,
    /// may belong to several, or came from memory, a call or an integer.
    pub fn of(&self, pointer: Value) -> Option<Value> {
        match self.0[pointer] {
            Origin::Object(leaf) => Some(leaf),
            Origin::Unseen | Origin::Unknown => None,
        }
    }
}
