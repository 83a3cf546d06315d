//! Checks vector literals, swizzles and `as_type`.

use cranecl_ir::Element;
use smallvec::SmallVec;

use super::Checker;
use crate::ast::{ExprId, ExprKind, Name};
use crate::program::{Lanes, NodeId, NodeKind};
use crate::source::Span;
use crate::types::{Kind, TypeId};

impl Checker<'_, '_> {
    /// The parentheses that the operand of a cast starts with. After a vector type they hold the
    /// parts of a literal, and what follows them applies to that literal.
    pub(super) fn leading_parentheses(&self, mut operand: ExprId) -> Option<ExprId> {
        loop {
            match self.ast.exprs[operand].kind {
                ExprKind::Paren(_) => return Some(operand),
                ExprKind::Member(base, _) | ExprKind::Index(base, _) => operand = base,
                _ => return None,
            }
        }
    }

    /// `(type)(parts)`.
    pub(super) fn vector_literal(&mut self, ty: TypeId, parts: &[ExprId], span: Span) -> NodeId {
        if let [only] = *parts {
            let value = self.value(only);
            return self.cast(value, ty, span);
        }
        self.join(ty, parts, false, span)
    }

    /// `{parts}`. As in an array, the components that are left out are zero.
    pub(super) fn braced_vector(&mut self, ty: TypeId, parts: &[ExprId], span: Span) -> NodeId {
        self.join(ty, parts, true, span)
    }

    fn join(&mut self, ty: TypeId, parts: &[ExprId], may_be_short: bool, span: Span) -> NodeId {
        let Some((element, count)) = self.program.types.shape(ty) else {
            return self.invalid(span);
        };
        let (mut nodes, mut given) = (SmallVec::<[NodeId; 16]>::new(), 0);
        for &part in parts {
            let value = self.value(part);
            let width = self.program.types.shape(self.ty(value)).map_or(1, |(_, width)| width);
            let part_type = self.program.types.vector(element, width);
            nodes.push(self.convert(value, part_type));
            given += usize::from(width);
        }
        if nodes.iter().any(|&node| self.is_invalid(node)) {
            return self.invalid(span);
        }
        if given > count.into() || (given < count.into() && !may_be_short) {
            let message =
                format!("{} has {count} components, but {given} are given", self.show(ty));
            return self.refuse(span, message);
        }
        nodes.extend(
            (given..count.into()).map(|_| self.add_integer(0, TypeId::scalar(element), span)),
        );
        let list = self.program.add_list(&nodes);
        self.add(NodeKind::Vector(list), ty, span)
    }

    pub(super) fn swizzle(
        &mut self,
        base: NodeId,
        element: Element,
        count: u8,
        name: Name,
        span: Span,
    ) -> NodeId {
        match read_swizzle(&self.context.symbols[name.symbol], count) {
            Ok(lanes) => self.components(base, element, lanes, span),
            Err(label) => {
                let (ty, name_text) = (self.show_type_of(base), self.quote(name.symbol));
                self.error(name.span, format!("{ty} has no components {name_text}")).label(label);
                self.invalid(span)
            }
        }
    }

    pub(super) fn index_vector(
        &mut self,
        mut base: NodeId,
        index: NodeId,
        element: Element,
        count: u8,
        span: Span,
    ) -> NodeId {
        if let Some(lane) = self.as_constant(index).filter(|&lane| lane < count.into()) {
            return self.components(base, element, [lane as u8].into_iter().collect(), span);
        }
        if let NodeKind::Swizzle(..) = self.program.nodes[base].kind {
            base = self.load(base);
        }
        self.mark(base, |variable| variable.is_addressed = true);
        let ty = self.program.nodes[base].ty.with_id(TypeId::scalar(element));
        self.element(base, index, ty, span)
    }

    fn components(&mut self, base: NodeId, element: Element, lanes: Lanes, span: Span) -> NodeId {
        let ty = self.program.types.vector(element, lanes.len());
        self.add(NodeKind::Swizzle(base, lanes), self.program.nodes[base].ty.with_id(ty), span)
    }

    /// `as_type(value)`.
    pub(super) fn reinterpret(&mut self, mut value: NodeId, to: TypeId, span: Span) -> NodeId {
        if let Kind::Pointer(_) = self.program.types.kind(self.ty(value)) {
            value = self.cast_to(value, TypeId::ULONG);
        }
        let (types, from) = (&self.program.types, self.ty(value));
        if from == TypeId::ERROR || to == TypeId::ERROR {
            return self.invalid(span);
        }
        let [a, b] = [from, to]
            .map(|it| types.cells(it).filter(|_| types.shape(it).is_some() || types.is_wide(it)));
        let label = match (a, b) {
            (Some(_), Some(_)) if from == to => return value,
            (Some(_), Some(_)) if types.size(from) == types.size(to) => {
                return self.add_folded(NodeKind::Reinterpret(value), to, span, &[value]);
            }
            (Some(_), Some(_)) => {
                format!("their sizes are {} and {} bytes", types.size(from), types.size(to))
            }
            _ => "both must be numbers or vectors".to_owned(),
        };
        let message = format!("cannot reinterpret {} as {}", self.show(from), self.show(to));
        self.error(span, message).label(label);
        self.invalid(span)
    }
}

/// The components that `name` selects from a vector of `count`, or why it selects none.
fn read_swizzle(name: &str, count: u8) -> Result<Lanes, String> {
    let (whole, half) = (count.next_power_of_two(), count.next_power_of_two() / 2);
    let (letters, alphabet) = match name {
        "lo" => return Ok((0..half).collect()),
        "hi" => return Ok((half..whole).collect()),
        "even" => return Ok((0..whole).step_by(2).collect()),
        "odd" => return Ok((1..whole).step_by(2).collect()),
        _ if name.starts_with(['s', 'S']) => (&name[1..], None),
        _ if name.starts_with(['r', 'g', 'b', 'a']) => (name, Some("rgba")),
        _ => (name, Some("xyzw")),
    };
    let lane = |letter: char| {
        let lane = match alphabet {
            Some(alphabet) => alphabet.find(letter).map(|lane| lane as u8),
            None => letter.to_digit(16).map(|lane| lane as u8),
        };
        match lane {
            Some(lane) if lane < count => Ok(lane),
            Some(_) => Err(format!("`{letter}` is beyond its {count} components")),
            None => Err("use letters of `xyzw`, or `s` and hexadecimal digits".to_owned()),
        }
    };
    let lanes = letters.chars().map(lane).collect::<Result<SmallVec<[u8; 16]>, _>>()?;
    match lanes.len() {
        1..=4 | 8 | 16 => Ok(lanes.into_iter().collect()),
        other => Err(format!("there is no vector of {other} components")),
    }
}
