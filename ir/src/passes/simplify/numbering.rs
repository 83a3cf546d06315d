//! Finds the earlier instruction that a pure one repeats.
//!
//! Most values have one user. So an instruction is first filed under its newest operand, which is
//! cheap and stays in the cache, and only further users of that operand are hashed.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::commuting_operands;
use crate::analysis::Dominators;
use crate::{Block, Function, Op, Type, Value};

/// An operation with commuting operands in order, its type and its lanes.
type Form = (Op, Type, u8);

/// The latest instruction of each form. In a walk of the dominator tree, an earlier one cannot
/// dominate if the latest does not.
pub(super) struct Numbering {
    first_users: SecondaryMap<Value, Option<(Value, Block)>>,
    others: FxHashMap<Form, Option<(Value, Block)>>,
}

impl Numbering {
    pub fn new(function: &Function) -> Self {
        let mut first_users = SecondaryMap::new();
        first_users.resize(function.values.len());
        Self { first_users, others: FxHashMap::default() }
    }

    /// Gives an equal instruction that is available in `block`, or records that `value` is the one.
    pub fn find_or_add(
        &mut self,
        function: &Function,
        dominators: &Dominators,
        value: Value,
        block: Block,
    ) -> Option<Value> {
        let mut newest = (false, Value::from_u32(0));
        function.op(value).for_each_operand(|operand| {
            newest = newest.max((!function.op(operand).is_leaf(), operand));
        });
        let mut entry = &mut self.first_users[newest.1];
        if let Some((user, _)) = *entry {
            let own = form(function, value);
            if own != form(function, user) {
                entry = self.others.entry(own).or_default();
            }
        }
        match *entry {
            Some((earlier, home)) if dominators.dominates(home, block) => Some(earlier),
            _ => {
                *entry = Some((value, block));
                None
            }
        }
    }
}

fn form(function: &Function, value: Value) -> Form {
    let data = &function.values[value];
    let mut op = data.op.clone();
    if let Some((a, b)) = commuting_operands(&mut op)
        && a > b
    {
        std::mem::swap(a, b);
    }
    (op, data.ty, data.lanes)
}
