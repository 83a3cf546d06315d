//! Narrows the phis whose inputs are all extensions, as simplification cannot see through a phi.
//! A flag that C keeps in an integer becomes a `Bool`, and a widened index an `I32` again.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::analysis::{Cfg, Groups};
use crate::edit::{incoming, instructions};
use crate::{BinaryOp, ConvertOp, Function, Op, Type, Value, eval};

#[derive(Clone, Copy)]
struct Extension {
    op: ConvertOp,
    from: Type,
    to: Type,
}

const EXTENSIONS: [Extension; 3] = [
    Extension { op: ConvertOp::ZeroExtend, from: Type::Bool, to: Type::I32 },
    Extension { op: ConvertOp::SignExtend, from: Type::I32, to: Type::I64 },
    Extension { op: ConvertOp::ZeroExtend, from: Type::I32, to: Type::I64 },
];

pub(super) fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut changed = false;
    for extension in EXTENSIONS {
        let is_hopeful = |&phi: &Value| {
            let mut inputs = incoming(function, phi).iter().map(|edge| edge.1);
            function.ty(phi) == extension.to
                && inputs
                    .all(|it| extension.gives(function, it) || extension.commutes(function, it))
        };
        if cfg.order().iter().flat_map(|&block| function.phis(block)).any(is_hopeful) {
            changed |= extension.narrow(function, &cfg);
        }
    }
    changed
}

impl Extension {
    /// Whether `value` is this extension, or a constant that it can give.
    fn gives(self, function: &Function, value: Value) -> bool {
        match *function.op(value) {
            Op::Convert(op, narrow) => op == self.op && function.ty(narrow) == self.from,
            Op::Const(bits) => {
                eval::convert(self.op, self.from, self.to, bits & self.from.mask()) == bits
            }
            _ => false,
        }
    }

    /// Whether `value` could be computed before the extension, if its inputs were extensions.
    fn commutes(self, function: &Function, value: Value) -> bool {
        use BinaryOp::{And, Or, Xor};
        function.ty(value) == self.to
            && matches!(
                function.op(value),
                Op::Phi(_) | Op::Select(..) | Op::Binary(And | Or | Xor, ..)
            )
    }

    /// Gives each member of the web a narrow twin, and makes it the extension of that.
    fn narrow(self, function: &mut Function, cfg: &Cfg) -> bool {
        let web = self.find_web(function, cfg);
        if !web.iter().any(|&member| matches!(function.op(member), Op::Phi(_))) {
            return false;
        }
        let mut twins: SecondaryMap<Value, PackedOption<Value>> = SecondaryMap::new();
        for &member in &web {
            let data = function.values[member].clone();
            twins[member] = Some(function.add_value(data.op, self.from, data.position)).into();
        }
        for &member in &web {
            let twin = twins[member].unwrap();
            let mut op =
                std::mem::replace(&mut function.values[member].op, Op::Convert(self.op, twin));
            op.map_operands(|input| match (twins[input].expand(), function.op(input)) {
                _ if function.ty(input) != self.to => input,
                (Some(twin), _) | (None, &Op::Convert(_, twin)) => twin,
                (None, &Op::Const(bits)) => function.constant(self.from, bits),
                (None, _) => input,
            });
            function.values[twin].op = op;
        }
        for &block in cfg.order() {
            let old = std::mem::take(&mut function.blocks[block].values).into_iter();
            let with_twins = old.flat_map(|it| twins[it].expand().into_iter().chain([it]));
            let (mut values, rest): (Vec<_>, Vec<_>) =
                with_twins.partition(|&value| matches!(function.op(value), Op::Phi(_)));
            values.extend(rest);
            function.blocks[block].values = values;
        }
        true
    }

    /// Takes all that commutes with the extension to be narrow, until an input shows otherwise.
    fn find_web(self, function: &Function, cfg: &Cfg) -> Vec<Value> {
        let mut web: Vec<Value> =
            instructions(function, cfg).filter(|&it| self.commutes(function, it)).collect();
        let mut flows = Vec::new();
        let mut refuted = Vec::new();
        for &member in &web {
            function.op(member).for_each_operand(|input| {
                if self.commutes(function, input) {
                    flows.push((input, member));
                } else if function.ty(input) == self.to && !self.gives(function, input) {
                    refuted.push(member);
                }
            });
        }
        let users = Groups::new(function.values.len(), &flows);
        let mut is_refuted: SecondaryMap<Value, bool> = SecondaryMap::new();
        while let Some(value) = refuted.pop() {
            if !std::mem::replace(&mut is_refuted[value], true) {
                refuted.extend(&users[value]);
            }
        }
        web.retain(|&member| !is_refuted[member]);
        web
    }
}
