//! Flattens initializers, with their designators and left-out braces, into values at offsets.

use cranecl_ir::Element;

use super::Checker;
use crate::ast::{Designator, ExprId, ExprKind, InitItem};
use crate::diagnostics::Warning;
use crate::program::{Initializer, InitializerId, NodeId, NodeKind};
use crate::source::Span;
use crate::stack::with_stack;
use crate::types::{Kind, MAX_TYPE_BYTES, TypeId};

/// How many values an initializer may have once its ranges are expanded.
const MOST_PARTS: u64 = 1 << 22;

/// The parts found so far.
#[derive(Default)]
struct Parts {
    list: Vec<(u64, NodeId)>,
    /// The end of the furthest part.
    end: u64,
    has_gaps: bool,
}

/// An object or a part of one.
#[derive(Clone, Copy)]
struct Target {
    ty: TypeId,
    offset: u64,
}

/// An aggregate, and which of its elements or fields comes next.
#[derive(Clone, Copy)]
struct Cursor {
    aggregate: Target,
    index: u64,
}

impl Checker<'_, '_> {
    /// Also gives `ty` with the length that the initializer settles for an array without one.
    pub(super) fn initializer(
        &mut self,
        mut ty: TypeId,
        expression: ExprId,
    ) -> (TypeId, InitializerId) {
        let mut parts = Parts::default();
        let length = self.fill(&mut parts, Target { ty, offset: 0 }, expression);
        if let Kind::Array(element, None) = self.program.types.kind(ty) {
            ty = self.array_of(element, Some(length), self.ast.exprs[expression].span);
        }
        let has_gaps = parts.has_gaps || parts.end < self.program.types.size(ty);
        (ty, self.program.initializers.push(Initializer { parts: parts.list, has_gaps }))
    }

    /// Initializes all of `target`. For an array, gives how many elements were named.
    fn fill(&mut self, parts: &mut Parts, target: Target, expression: ExprId) -> u64 {
        let span = self.ast.exprs[expression].span;
        let ExprKind::InitList(items) = &self.ast.exprs[expression].kind else {
            let node = self.expression(expression);
            return self.fill_with(parts, target, node);
        };
        if target.offset < parts.end
            || (items.is_empty() && !self.program.types.is_aggregate(target.ty))
        {
            self.clear(parts, target, span);
        }
        with_stack(|| match (self.program.types.kind(target.ty), &items[..]) {
            (Kind::Error, _) | (_, []) => 0,
            (Kind::Array(..), [only])
                if only.designators.is_empty()
                    && matches!(self.ast.exprs[only.value].kind, ExprKind::String(_))
                    && self.is_text(target.ty) =>
            {
                self.fill(parts, target, only.value)
            }
            (Kind::Array(..) | Kind::Record(_), _) => self.fill_aggregate(parts, target, items),
            _ if items.iter().any(|item| !item.designators.is_empty()) => {
                self.error(span, format!("{} has no parts to designate", self.show(target.ty)));
                0
            }
            (Kind::Vector(..), _) => {
                let values: Vec<_> = items.iter().map(|item| item.value).collect();
                let vector = self.braced_vector(target.ty, &values, span);
                self.fill_with(parts, target, vector)
            }
            (_, [first, rest @ ..]) => {
                if let Some(excess) = rest.first() {
                    self.warn_of_excess(excess, target);
                }
                self.fill(parts, target, first.value)
            }
        })
    }

    /// Initializes all of `target` from an expression that is not yet loaded or decayed.
    fn fill_with(&mut self, parts: &mut Parts, target: Target, node: NodeId) -> u64 {
        let span = self.span(node);
        let types = &self.program.types;
        match (types.kind(target.ty), types.kind(self.ty(node))) {
            (Kind::Array(_, room), Kind::Array(_, Some(length)))
                if self.fills_whole(target, node) =>
            {
                if room.is_some_and(|room| room + 1 < length) {
                    self.warning(
                        Warning::ExcessInitializers,
                        span,
                        format!("this string is too long for {}", self.show(target.ty)),
                    );
                }
                if target.offset < parts.end {
                    self.clear(parts, target, span);
                }
                let copied =
                    Kind::Array(TypeId::CHAR, Some(room.map_or(length, |it| it.min(length))));
                let copied = self.program.types.intern(copied);
                self.program.nodes[node].ty.id = copied;
                let text = self.add(NodeKind::Load(node), copied, span);
                self.add_part(parts, target.offset, text);
                length
            }
            (Kind::Array(..), _) => {
                if !self.is_invalid(node) {
                    self.error(span, "an array is initialized with a list in braces");
                }
                1
            }
            (Kind::Atomic(_) | Kind::AtomicFlag, _) => {
                let ty = TypeId::scalar(self.program.element(target.ty));
                self.fill_with(parts, Target { ty, ..target }, node)
            }
            _ => {
                let value = self.load(node);
                let value = self.convert(value, target.ty);
                self.add_part(parts, target.offset, value);
                0
            }
        }
    }

    fn fill_aggregate(&mut self, parts: &mut Parts, whole: Target, items: &[InitItem]) -> u64 {
        // The aggregates that have been entered without braces, outermost first.
        let mut path = vec![Cursor { aggregate: whole, index: 0 }];
        let mut length = 0;
        for item in items {
            let (mut ranges, start) = (Vec::new(), parts.list.len());
            if !item.designators.is_empty()
                && self.designate(&mut path, &item.designators, &mut ranges).is_none()
            {
                return length.max(1);
            }
            let is_braced = matches!(self.ast.exprs[item.value].kind, ExprKind::InitList(_));
            let node = (!is_braced).then(|| self.expression(item.value));
            let target = loop {
                let Some(target) = self.next_target(&mut path) else {
                    self.warn_of_excess(item, whole);
                    break None;
                };
                match node {
                    // Nothing can be put in an empty aggregate, so it uses up the value.
                    Some(_) if self.program.types.size(target.ty) == 0 => {
                        self.warn_of_excess(item, target);
                        break None;
                    }
                    Some(node) if !self.fills_whole(target, node) => {
                        path.push(Cursor { aggregate: target, index: 0 });
                    }
                    _ => break Some(target),
                }
            };
            match (target, node) {
                (None, _) => {}
                (Some(target), _) if !self.program.types.is_complete(target.ty) => {
                    self.warn_of_excess(item, target);
                }
                (Some(target), Some(node)) => _ = self.fill_with(parts, target, node),
                (Some(target), None) => _ = self.fill(parts, target, item.value),
            }
            ranges.into_iter().rev().for_each(|range| self.repeat(parts, start, &mut path, range));
            length = length.max(path[0].index + 1);
            self.advance(&mut path);
        }
        length
    }

    /// What the path points at, once it has left the aggregates that are full.
    fn next_target(&self, path: &mut Vec<Cursor>) -> Option<Target> {
        loop {
            let target = self.target_at(*path.last()?);
            if target.is_some() || path.len() == 1 {
                return target;
            }
            path.pop();
            self.advance(path);
        }
    }

    fn target_at(&self, Cursor { aggregate, index }: Cursor) -> Option<Target> {
        let types = &self.program.types;
        let (ty, offset) = match types.kind(aggregate.ty) {
            Kind::Array(element, length) => {
                let most = length.unwrap_or(MAX_TYPE_BYTES / types.size(element).max(1));
                (index < most).then(|| (element, index * types.size(element)))?
            }
            Kind::Record(record) => {
                types.records[record].fields.get(index as usize).map(|it| (it.ty.id, it.offset))?
            }
            _ => return None,
        };
        Some(Target { ty, offset: aggregate.offset + offset })
    }

    fn advance(&self, path: &mut [Cursor]) {
        let Some(cursor) = path.last_mut() else { return };
        let types = &self.program.types;
        cursor.index = match types.kind(cursor.aggregate.ty) {
            Kind::Record(id) if types.records[id].is_union => types.records[id].fields.len() as u64,
            _ => cursor.index + 1,
        };
    }

    /// Expands `[first ... last] = value`. Element `first` has been given the parts from `start`
    /// on, and the `more` elements after it get the same.
    fn repeat(
        &mut self,
        parts: &mut Parts,
        start: usize,
        path: &mut [Cursor],
        (depth, more): (usize, u64),
    ) {
        let Some(first) = path.get(depth).and_then(|&it| self.target_at(it)) else { return };
        let (stride, mut copies) = (self.program.types.size(first.ty), Vec::new());
        for (offset, value) in &mut parts.list[start..] {
            let is_shareable = self.is_repeatable(*value);
            let again;
            (*value, again) = if is_shareable { (*value, *value) } else { self.twice(*value) };
            copies.push((*offset, again));
        }
        if let Some(&(_, value)) = copies.first()
            && parts.list.len() as u64 + more.saturating_mul(copies.len() as u64) > MOST_PARTS
        {
            self.error(
                self.span(value),
                format!("ranges give this initializer over {MOST_PARTS} values"),
            );
            return;
        }
        for step in (1..=more).take_while(|_| !copies.is_empty()) {
            copies
                .iter()
                .for_each(|&(offset, value)| self.add_part(parts, offset + step * stride, value));
        }
        path[depth].index += more;
        path[depth + 1..].iter_mut().for_each(|it| it.aggregate.offset += more * stride);
    }

    /// Whether evaluating `node` again has no effect and gives the same value.
    fn is_repeatable(&self, node: NodeId) -> bool {
        let program = &self.program;
        if !program.types.is_aggregate(self.ty(node)) {
            return program.evaluate(node).is_some() || program.pointer(node).is_some();
        }
        match program.nodes[node].kind {
            NodeKind::Variable(_) | NodeKind::Object(_) | NodeKind::Zero => true,
            NodeKind::Load(place) | NodeKind::Field(place, _) => self.is_repeatable(place),
            NodeKind::Deref(pointer) => self.is_repeatable(pointer),
            NodeKind::Temporary(_, initializer) => {
                program.initializers[initializer].parts.iter().all(|it| self.is_repeatable(it.1))
            }
            _ => false,
        }
    }

    /// Points the path at what the designators name, or at the start of their ranges. Lists each range's
    /// depth in the path, and how many more elements it has.
    fn designate(
        &mut self,
        path: &mut Vec<Cursor>,
        designators: &[Designator],
        ranges: &mut Vec<(usize, u64)>,
    ) -> Option<()> {
        let mut aggregate = path[0].aggregate;
        path.clear();
        for &designator in designators {
            loop {
                let (index, is_found) = self.designated_index(aggregate.ty, designator)?;
                let cursor = Cursor { aggregate, index };
                path.push(cursor);
                let mut last = index;
                if let Designator::Index(_, Some(end)) = designator {
                    last = self
                        .integer_constant(end, "a designator")?
                        .try_into()
                        .ok()
                        .filter(|&it| it >= index)
                        .unwrap_or(u64::MAX);
                    ranges.push((path.len() - 1, last - index));
                }
                let Some(target) =
                    self.target_at(Cursor { index: last, ..cursor }).and(self.target_at(cursor))
                else {
                    let (span, ty) = (self.designator_span(designator), self.show(aggregate.ty));
                    self.error(span, format!("this index is outside {ty}"));
                    return None;
                };
                aggregate = target;
                if is_found {
                    break;
                }
            }
        }
        Some(())
    }

    /// The element or field of `ty` that is designated, or else the anonymous one that holds it.
    fn designated_index(&mut self, ty: TypeId, designator: Designator) -> Option<(u64, bool)> {
        match (self.program.types.kind(ty), designator) {
            (Kind::Array(..), Designator::Index(index, _)) => {
                let index = self.integer_constant(index, "a designator")?;
                Some((index.try_into().unwrap_or(u64::MAX), true))
            }
            (Kind::Record(record), Designator::Field(name)) => {
                self.find_field(ty, name)?;
                let record = &self.program.types.records[record];
                let index = record.by_name[&name.symbol];
                Some((index as u64, record.fields[index].name.is_some()))
            }
            (Kind::Error, _) => None,
            _ => {
                let message = format!("this designator names no part of {}", self.show(ty));
                self.error(self.designator_span(designator), message);
                None
            }
        }
    }

    fn designator_span(&self, designator: Designator) -> Span {
        match designator {
            Designator::Field(name) => name.span,
            Designator::Index(index, _) => self.ast.exprs[index].span,
        }
    }

    /// Whether `node` initializes all of `target`, and not only the first thing in it.
    fn fills_whole(&self, target: Target, node: NodeId) -> bool {
        let is_string = match self.program.nodes[node].kind {
            NodeKind::Object(object) => self.is_string(object),
            _ => false,
        };
        match self.program.types.kind(target.ty) {
            Kind::Array(..) => is_string && self.is_text(target.ty),
            Kind::Record(_) => self.ty(node) == target.ty || self.is_invalid(node),
            _ => true,
        }
    }

    fn is_text(&self, ty: TypeId) -> bool {
        let characters = [Element::Char, Element::Uchar].map(TypeId::scalar);
        matches!(self.program.types.kind(ty), Kind::Array(element, _) if characters.contains(&element))
    }

    fn clear(&mut self, parts: &mut Parts, target: Target, span: Span) {
        let zero = self.add(NodeKind::Zero, target.ty, span);
        self.add_part(parts, target.offset, zero);
    }

    fn add_part(&mut self, parts: &mut Parts, offset: u64, value: NodeId) {
        parts.has_gaps |= offset > parts.end;
        parts.end = parts.end.max(offset + self.program.types.size(self.ty(value)));
        parts.list.push((offset, value));
    }

    fn warn_of_excess(&mut self, item: &InitItem, target: Target) {
        let message = format!("there is no room for this value in {}", self.show(target.ty));
        self.warning(Warning::ExcessInitializers, self.ast.exprs[item.value].span, message);
    }
}
