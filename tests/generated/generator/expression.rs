//! Expressions, which have no effects and exactly the type asked for.
//!
//! In a template, `@` is an operand of the same type. `@s`, `@u` and `@e` are operands of the
//! signed, unsigned and element types, `@2` has two lanes, and `@c` is a condition.
//! See [`Type::fill`] for `$`.

use super::Generator;
use super::object::{Object, Shape};
use crate::launch::SPARE_INPUT;
use crate::tree::{Node, Role};
use crate::types::{Class, Type};

const ANY: &[&str] = &["@c ? @ : @", "@c ? @ : @", "select(@, @, @s)"];
const INTEGER: &[&str] = &[
    "@ & @",
    "@ | @",
    "@ ^ @",
    "@ ^ @",
    "~@",
    "@ >> @",
    "@ >> ($T)3",
    "min(@, @)",
    "max(@, @)",
    "(@ & ($T)15) + (@ & ($T)63)",
    "(@ & ($T)7) * (@ & ($T)15)",
    "(@ & ($T)31) - (@ & ($T)63)",
    "@ / ((@ & ($T)63) + ($T)1)",
    "@ % ((@ & ($T)63) + ($T)1)",
    "@ / ($T)7",
    "@ % ($T)10",
    "@ / ($T)8",
    "@ % ($T)4",
];
const INTEGER_BUILTIN: &[&str] = &[
    "rotate(@, @)",
    "mul_hi(@, @)",
    "hadd(@, @)",
    "rhadd(@, @)",
    "add_sat(@, @)",
    "sub_sat(@, @)",
    "clz(@)",
    "popcount(@)",
    "bitselect(@, @, @)",
    "clamp(@, ($T)3, ($T)100)",
    "as_$T(abs_diff(@u, @u))",
    "mad_sat(@, @, @)",
];
const SIGNED: &[&str] =
    &["@ / (($T)-2 - (@ & ($T)63))", "@ % ($T)-5", "as_$T(abs(($T)(@ | ($T)1)))"];
const UNSIGNED: &[&str] = &["@ / (@ | ($T)1)", "@ % (@ | ($T)1)"];
const SCALAR_INTEGER: &[&str] = &[
    "($W)@ + ($W)@",
    "($W)@ + ($W)@",
    "($W)@ - ($W)@",
    "($W)@ * ($W)@",
    "($W)@ << @",
    "($W)@ << 2",
    "-($W)@",
    "@c",
    "!@",
];
const VECTOR_INTEGER: &[&str] = &[
    "as_$T(@u + @u)",
    "as_$T(@u - @u)",
    "as_$T(@u * @u)",
    "as_$T(@u << @u)",
    "@ ^ @e",
    "as_$T(@ < @)",
    "as_$T(@ == @)",
    "as_$T(@ && @)",
    "as_$T(!@)",
];
const VECTOR: &[&str] = &["@s ? @ : @", "@e", "@ > @ ? @ : @", "shuffle2(@2, @2, @u)"];
/// Adding zero hides which zero `fmin` chose.
const FLOAT: &[&str] = &[
    "@ + @",
    "@ + @",
    "@ - @",
    "@ * @",
    "@ * @",
    "@ / @",
    "-@",
    "@ * @ + @",
    "fma(@, @, @)",
    "fabs(@)",
    "floor(@)",
    "rint(@)",
    "trunc(@)",
    "sqrt(fabs(@))",
    "fmin(@, @) + ($T)0",
    "fmax(@, @) + ($T)0",
];
const INEXACT: &[&str] =
    &["sin(@)", "exp(@)", "log(@)", "pow(@, @)", "mad(@, @, @)", "fmod(@, @)", "atan2(@, @)"];

impl Generator<'_> {
    /// A value of a random size, which is sometimes the same for the whole group.
    pub fn any_value(&mut self, ty: Type) -> Node {
        let (depth, is_uniform) = (self.pick(&[1, 1, 2, 2, 3]), self.chance(15));
        self.value(ty, depth, is_uniform)
    }

    pub fn value(&mut self, ty: Type, depth: u32, is_uniform: bool) -> Node {
        if depth == 0 || self.chance(15) {
            return self.leaf(ty, is_uniform);
        }
        let depth = depth - 1;
        let mut tables = vec![ANY];
        match ty.class {
            Class::Float => tables.extend([FLOAT; 4]),
            Class::Signed => tables.extend([INTEGER, INTEGER, INTEGER_BUILTIN, SIGNED]),
            Class::Unsigned => {
                tables.extend([INTEGER, INTEGER, INTEGER, INTEGER_BUILTIN, UNSIGNED])
            }
        }
        if !ty.is_float() {
            tables.extend([if ty.is_vector() { VECTOR_INTEGER } else { SCALAR_INTEGER }; 3]);
        } else if !self.is_portable && ty.lanes <= 4 {
            tables.push(INEXACT);
        }
        if ty.is_vector() {
            tables.push(VECTOR);
        }
        match self.random.u8(..20) {
            0..=2 => {
                let from = self.some_type();
                let operand = self.value(from, depth, is_uniform);
                self.convert(operand, from, ty)
            }
            3..=4 if ty.is_vector() => self.vector_literal(ty, depth, is_uniform),
            5..=6 if !is_uniform && let Some((call, result)) = self.call(false) => {
                self.convert(call, result, ty)
            }
            _ => {
                let table = self.pick(&tables);
                let template = self.pick(table);
                self.instantiate(ty, template, depth, is_uniform)
            }
        }
    }

    /// An `int` that is 0 or 1.
    pub fn condition(&mut self, depth: u32, is_uniform: bool) -> Node {
        let ty = self.some_type();
        let (template, operands) = match self.random.u8(..10) {
            0..=1 if depth > 0 => {
                let template = self.pick(&["(@ && @)", "(@ || @)", "(!@ && @)", "(@ != @)"]);
                (
                    template.to_owned(),
                    [(); 2].map(|()| self.condition(depth - 1, is_uniform)).into(),
                )
            }
            2..=3 => {
                let id =
                    if is_uniform { self.pick(&["a", "b"]) } else { self.pick(&["gid", "lid"]) };
                let test =
                    self.pick(&["< 3", "< 11", "> 5", "== 2", "!= 0", "% 3 == 1", "% 2 == 0"]);
                (format!("({id} {test})"), Vec::new())
            }
            4..=5 => {
                let template =
                    format!("((@ & {}) {} 0)", self.pick(&[1, 2, 3, 16]), self.pick(&["==", "!="]));
                (template, vec![self.value(Type::UINT, depth, is_uniform)])
            }
            _ => {
                let reduction = if ty.is_vector() { self.pick(&["any", "all"]) } else { "" };
                let comparison = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
                let operands = [(); 2].map(|()| self.value(ty, depth, is_uniform));
                (format!("{reduction}(@ {comparison} @)"), operands.into())
            }
        };
        Node::new(Role::Value(Type::INT), &template, operands)
    }

    /// An index below `length`.
    pub fn index(&mut self, length: usize, is_uniform: bool) -> Node {
        match self.random.u8(..10) {
            0..=3 => Node::text(&self.random.usize(..length).to_string()),
            4 if !is_uniform => Node::text(&format!("(gid % {length})")),
            5 => Node::text(&format!("(b % {length})")),
            6..=7 if let Some(counter) = self.loop_counter(is_uniform) => {
                Node::text(&format!("({counter} % {length})"))
            }
            _ => Node::new(
                Role::Fixed,
                &format!("(@ % {length}u)"),
                [self.leaf(Type::UINT, is_uniform)],
            ),
        }
    }

    pub fn literal(&mut self, ty: Type) -> Node {
        let lanes = if self.chance(30) { 1 } else { ty.lanes };
        let numbers: Vec<_> = (0..lanes).map(|_| format!("($E){}", self.number(ty))).collect();
        let text =
            if ty.is_vector() { format!("($T)({})", numbers.join(", ")) } else { numbers.concat() };
        Node::new(Role::Value(ty), &ty.fill(&format!("({text})")), [])
    }

    /// Converts `value` to any other type, repeating or dropping lanes.
    pub fn convert(&mut self, value: Node, from: Type, to: Type) -> Node {
        let selected = match (from.lanes, to.lanes) {
            (1, 1) => "@".to_owned(),
            (1, lanes) => format!("({})(@)", from.with_lanes(lanes)),
            (have, want) if have == want && self.chance(60) => "@".to_owned(),
            (have, want) if have == 2 * want && self.chance(60) => {
                format!("@.{}", self.pick(&["lo", "hi", "even", "odd"]))
            }
            (have, want) => {
                let digits: Vec<_> =
                    (0..want).map(|_| format!("{:x}", self.random.usize(..have))).collect();
                format!("@.s{}", digits.concat())
            }
        };
        let conversion = match (from.is_float(), to.is_float()) {
            (true, false) => {
                self.pick(&["convert_$T_sat", "convert_$T_sat_rte", "convert_$T_sat_rtn"])
            }
            (false, false) if self.chance(25) => "convert_$T_sat",
            _ if to.is_vector() => "convert_$T",
            _ => "($T)",
        };
        // A NaN saturates to zero, but not on every peer.
        let selected = match self.is_portable && from.is_float() && !to.is_float() {
            true => format!("CANONICAL({}, ({selected}))", from.with_lanes(to.lanes)),
            false => selected,
        };
        Node::new(Role::Value(to), &to.fill(&format!("({conversion}({selected}))")), [value])
    }

    /// A call of an earlier helper, and its type. Only a statement may call one that has effects.
    pub fn call(&mut self, has_effects: bool) -> Option<(Node, Type)> {
        let callable = (0..self.helpers.len()).filter(|&index| {
            let helper = &self.helpers[index];
            helper.has_effects == has_effects
                && (self.flow.is_converged || !helper.has_barriers)
                && self.flow.can_afford(helper.cost)
        });
        let index = self.random.choice(callable.collect::<Vec<_>>())?;
        self.call_of(index)
    }

    /// A call of one helper, and its type, if there is something to pass for each parameter.
    pub fn call_of(&mut self, index: usize) -> Option<(Node, Type)> {
        let helper = self.helpers[index].clone();
        let mut arguments = vec![Node::text(if helper.has_effects {
            "out, counters, tile, in, a, b"
        } else {
            "in, a, b"
        })];
        for &(shape, is_pointer) in &helper.params {
            arguments.push(match shape {
                _ if is_pointer => {
                    let target = self.find(|it| {
                        it.can_be_pointed_at() && (it.shape, it.space) == (shape, "private")
                    })?;
                    self.address_like(&target, self.objects.len())
                }
                Shape::Value(ty) => {
                    let is_uniform = self.chance(30);
                    self.leaf(ty, is_uniform)
                }
                Shape::Record(_) => {
                    let record = self.find(|it| it.shape == shape)?;
                    self.lvalue(&record, false)
                }
            });
        }
        self.function.cost += self.flow.repeats * helper.cost;
        self.helpers[index].is_called = true;
        let result = helper.result?;
        let call = Node::new(
            Role::Value(result),
            &format!("{}(@)", helper.name),
            [Node::list(", ", arguments)],
        );
        Some((call, result))
    }

    fn instantiate(&mut self, ty: Type, template: &str, depth: u32, is_uniform: bool) -> Node {
        if ty.lanes == 3 && template.starts_with("shuffle") {
            return self.vector_literal(ty, depth, is_uniform);
        }
        let mut pieces = template.split('@');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        let mut operands = Vec::new();
        for piece in pieces {
            let code = piece.chars().next().filter(char::is_ascii_alphanumeric);
            text += &format!("@{}", &piece[usize::from(code.is_some())..]);
            let operand = match code {
                Some('c') => {
                    operands.push(self.condition(depth.min(1), is_uniform));
                    continue;
                }
                Some('s') => ty.with_class(Class::Signed),
                Some('u') => ty.with_class(Class::Unsigned),
                Some('e') => ty.with_lanes(1),
                Some('2') => ty.with_lanes(2),
                _ => ty,
            };
            operands.push(self.value(operand, depth, is_uniform));
        }
        Node::new(Role::Value(ty), &ty.fill(&format!("(($T)({text}))")), operands)
    }

    fn vector_literal(&mut self, ty: Type, depth: u32, is_uniform: bool) -> Node {
        let (mut parts, mut left) = (Vec::new(), ty.lanes);
        while left > 0 {
            let fitting: Vec<_> =
                [1, 1, 2, 3, 4, 8].into_iter().filter(|&it| it <= left && 8 * it >= left).collect();
            let lanes = self.pick(&fitting);
            parts.push(self.value(ty.with_lanes(lanes), depth.min(1), is_uniform));
            left -= lanes;
        }
        Node::new(Role::Value(ty), &ty.fill("(($T)(@))"), [Node::list(", ", parts)])
    }

    fn leaf(&mut self, ty: Type, is_uniform: bool) -> Node {
        let is_usable =
            |it: &Object| (it.is_uniform || !is_uniform) && matches!(it.shape, Shape::Value(_));
        let choice = self.random.u8(..20);
        let object = match choice {
            0..=2 => return self.literal(ty),
            3..=6 => None,
            7..=8 => self.find(is_usable),
            _ => self
                .find(|it| is_usable(it) && it.shape == Shape::Value(ty))
                .or_else(|| self.find(is_usable)),
        };
        let (value, from) = match object {
            Some(object @ Object { shape: Shape::Value(from), .. }) => {
                (self.lvalue(&object, is_uniform), from)
            }
            _ if choice.is_multiple_of(2) => (self.query(is_uniform), Type::INT),
            _ => self.input(ty.lanes, is_uniform),
        };
        let value = Node::new(Role::Value(from), "@", [value]);
        if from == ty { value } else { self.convert(value, from, ty) }
    }

    fn query(&mut self, is_uniform: bool) -> Node {
        let names: &[&str] = if is_uniform || self.chance(30) {
            &[
                "a",
                "a",
                "b",
                "get_group_id(#)",
                "get_local_size(#)",
                "get_num_groups(#)",
                "get_global_size(#)",
            ]
        } else {
            &["gid", "gid", "lid", "get_global_id(#)", "get_local_id(#)"]
        };
        let axis = self.random.usize(..self.launches[0].dimensions).to_string();
        Node::text(&format!("((int){})", self.pick(names).replace('#', &axis)))
    }

    /// A read of `in`, in one of the patterns that a vectorizer tells apart.
    fn input(&mut self, lanes: usize, is_uniform: bool) -> (Node, Type) {
        let step = self.loop_counter(is_uniform).unwrap_or_else(|| "b".to_owned());
        let last = format!("({} - 1)", self.items());
        let patterns = [
            "7".to_owned(),
            "a + 4".to_owned(),
            format!("{step} * 3"),
            "gid".to_owned(),
            "gid + 1".to_owned(),
            format!("gid + {step}"),
            format!("{step} * {last} + gid"),
            format!("gid * {} + 1", self.pick(&[2, 3, 4, 8])),
            format!("gid * b + {step}"),
            format!("{last} - gid"),
            "gid / 2".to_owned(),
            "gid ^ 1".to_owned(),
            "(uchar)(gid + 250)".to_owned(),
            "((uint)gid + 0xfffffffbu) % 64".to_owned(),
            format!("clamp((int)gid - 2, 0, {last} / 2)"),
            "lid".to_owned(),
        ];
        let index = match self.chance(15) {
            true => self.index(SPARE_INPUT - 16, is_uniform),
            false => {
                Node::text(&self.pick(&patterns[..if is_uniform { 3 } else { patterns.len() }]))
            }
        };
        let template = match lanes {
            1 => "in[@]".to_owned(),
            _ if !is_uniform && self.chance(50) => format!("vload{lanes}(gid, in)"),
            _ => format!("vload{lanes}(0, &in[@])"),
        };
        (Node::new(Role::Fixed, &template, [index]), Type::UINT.with_lanes(lanes))
    }

    /// The counter of a loop that we are in, which is from 0 to 15.
    fn loop_counter(&mut self, is_uniform: bool) -> Option<String> {
        let is_counter = |it: &Object| it.space == "counter" && (it.is_uniform || !is_uniform);
        self.find(is_counter).map(|counter| counter.path)
    }

    fn number(&mut self, ty: Type) -> String {
        if ty.is_float() {
            let special = [
                "0.0f",
                "-0.0f",
                "1.0f",
                "0.1f",
                "0x1p-130f",
                "3e9f",
                "-1e30f",
                "INFINITY",
                "__builtin_nanf(\"\")",
            ];
            return match self.chance(25) {
                true => self.pick(&special).to_owned(),
                false => format!("{:?}f", f32::from(self.random.i16(-400..400)) / 16.0),
            };
        }
        let (ones, top) = (u64::MAX >> (64 - ty.bits), 1 << (ty.bits - 1));
        let value = match self.random.u8(..10) {
            0..=3 => self.random.u64(..10),
            4..=6 => {
                self.pick(&[ones, ones - 1, top, top - 1, 31, 32, 64, 255, ones >> (ty.bits / 2)])
            }
            7 => 1 << self.random.u32(..ty.bits),
            _ => self.random.u64(..=ones),
        };
        format!("{value}{}", if ty.bits == 64 { "UL" } else { "u" })
    }
}
