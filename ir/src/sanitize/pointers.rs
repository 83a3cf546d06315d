//! Sorts pointers into classes by the objects that they may lead to, and finds the reads that no
//! write can race with.

use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashSet;

use super::Buffers;
use crate::analysis::Cfg;
use crate::edit::instructions;
use crate::{Function, Module, Op, Ordering, ParamKind, Space, Type, UnaryOp, Value};

/// The spaces whose objects a pointer of unknown origin may be mixed up with.
const SPACES: [Space; 3] = [Space::Private, Space::Local, Space::Global];

/// What the pointers of a class may lead to.
#[derive(Clone, Debug, Default)]
pub(super) struct Class {
    /// The space of its objects: generic if they have several, and none if it has no known object.
    pub space: Option<Space>,
    /// The name of its object, if it has just one.
    pub name: Option<String>,
    /// Whether it may lead to any object that has escaped.
    pub is_wild: bool,
    /// Whether it is the library's own memory, which is left alone.
    pub is_internal: bool,
    /// Whether it has a buffer with bytes that nobody has written.
    pub is_unwritten: bool,
    objects: u32,
    has_escaped: bool,
}

pub(super) struct Pointers {
    /// For each value, the one that stands for its class.
    leaders: Vec<usize>,
    classes: Vec<Class>,
    /// The classes that some write may reach unseen.
    untracked: FxHashSet<usize>,
    /// The accesses that a write may race with.
    exposed: EntitySet<Value>,
}

struct UnionFind(Vec<usize>);

impl UnionFind {
    fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] != item {
            self.0[item] = self.0[self.0[item]];
            item = self.0[item];
        }
        item
    }

    fn join(&mut self, a: usize, b: usize) {
        let [a, b] = [self.find(a), self.find(b)];
        self.0[a.max(b)] = a.min(b);
    }
}

impl Pointers {
    pub fn new(module: &Module, function: &Function, cfg: &Cfg, buffers: &Buffers) -> Self {
        let count = function.values.len();
        let (mut sets, mut escaped, mut unknown) =
            (UnionFind((0..count).collect()), Vec::new(), Vec::new());
        let mut leaves = EntitySet::<Value>::new();
        for value in instructions(function, cfg) {
            let (op, is_pointer) = (function.op(value), function.ty(value) == Type::Ptr);
            let derives = matches!(
                op,
                Op::PtrAdd(..) | Op::Phi(_) | Op::Select(..) | Op::Unary(UnaryOp::Unset, _)
            );
            unknown.extend((is_pointer && !derives).then_some(value));
            let mut is_address = op.access().is_some();
            op.for_each_operand(|operand| {
                let is_used_up = std::mem::take(&mut is_address) || matches!(op, Op::Compare(..));
                if function.ty(operand) != Type::Ptr || function.as_constant(operand) == Some(0) {
                    return;
                } else if function.op(operand).is_leaf() {
                    leaves.insert(operand);
                }
                match derives {
                    true => sets.join(value.index(), operand.index()),
                    false => escaped.extend((!is_used_up).then_some(operand)),
                }
            });
        }
        let leaders: Vec<_> = (0..count).map(|it| sets.find(it)).collect();
        let mut classes = vec![Class::default(); count];
        unknown.iter().for_each(|it| classes[leaders[it.index()]].is_wild = true);
        escaped.iter().for_each(|it| classes[leaders[it.index()]].has_escaped = true);
        let params: Vec<_> = module.kernels[0].params_by_word().collect();
        // For races, buffers that overlap are one.
        let mut firsts = vec![None; params.len()];
        for leaf in leaves.iter() {
            let class = &mut classes[leaders[leaf.index()]];
            let (name, space) = match *function.op(leaf) {
                Op::Slot(slot) => (&function.slots[slot].name, Space::Private),
                Op::Global(global) => (&module.globals[global].name, module.globals[global].space),
                Op::Param(index) => {
                    let (index, param) = (index as usize, params[index as usize]);
                    let alias_class =
                        buffers.alias_classes.get(index).map_or(index, |&it| it as usize);
                    sets.join(leaf.index(), *firsts[alias_class].get_or_insert(leaf.index()));
                    class.is_unwritten |= buffers.are_unwritten.get(index) == Some(&true);
                    class.is_internal |= matches!(param.kind, ParamKind::Pipe { .. });
                    (&param.name, if param.kind.is_local() { Space::Local } else { Space::Global })
                }
                _ => {
                    class.is_wild = true;
                    continue;
                }
            };
            let space = if space == Space::Constant { Space::Global } else { space };
            class.is_internal |= name.starts_with("builtin.");
            class.space =
                Some(class.space.filter(|&it| it != space).map_or(space, |_| Space::Generic));
            class.name = (class.objects == 0).then(|| name.clone());
            class.objects += 1;
        }
        for class in classes.iter_mut().filter(|it| it.is_wild) {
            (class.is_unwritten, class.name) = (buffers.are_unwritten.contains(&true), None);
        }
        let mut pointers =
            Self { leaders, classes, untracked: FxHashSet::default(), exposed: EntitySet::new() };
        pointers.mix_with_wild(function, cfg, &leaves, &mut sets);
        pointers.find_exposed(function, cfg, &mut sets);
        pointers
    }

    pub fn class(&self, pointer: Value) -> &Class {
        &self.classes[self.leaders[pointer.index()]]
    }

    /// The space that an access leads to, as far as that is known.
    pub fn space(&self, declared: Space, pointer: Value) -> Space {
        let class = self.class(pointer);
        class.space.filter(|_| !class.is_wild).unwrap_or(if declared == Space::Constant {
            Space::Global
        } else {
            declared
        })
    }

    /// Whether a pointer leads to private or local objects of which every write is seen.
    pub fn has_shadow(&self, pointer: Value) -> bool {
        let class = self.class(pointer);
        matches!(class.space, Some(Space::Private | Space::Local))
            && !(class.is_wild
                || class.is_internal
                || self.untracked.contains(&self.leaders[pointer.index()]))
    }

    pub fn may_race(&self, access: Value) -> bool {
        self.exposed.contains(access)
    }

    /// Joins each wild access with the objects that it may reach.
    fn mix_with_wild(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        leaves: &EntitySet<Value>,
        sets: &mut UnionFind,
    ) {
        for space in SPACES {
            let (mut wild, mut is_written) = (None, false);
            for op in instructions(function, cfg).map(|it| function.op(it)) {
                // A request to the host may write through the pointers that it is given.
                if let Op::Host(_, operands) = op {
                    is_written |= operands.iter().any(|&it| function.ty(it) == Type::Ptr);
                }
                let Some((access, pointer)) = op.access().filter(|it| self.class(it.1).is_wild)
                else {
                    continue;
                };
                if [space, Space::Generic].contains(&self.space(access.space, pointer)) {
                    sets.join(pointer.index(), *wild.get_or_insert(pointer.index()));
                    is_written |= !matches!(op, Op::Load(..));
                }
            }
            for leaf in leaves.iter() {
                let class = self.class(leaf);
                // The host may have stored a pointer to any buffer.
                let is_reached = class.has_escaped || class.is_wild || space == Space::Global;
                if is_reached && [Some(space), Some(Space::Generic)].contains(&class.space) {
                    wild.into_iter().for_each(|wild| sets.join(wild, leaf.index()));
                    self.untracked.extend(is_written.then_some(self.leaders[leaf.index()]));
                }
            }
        }
    }

    /// Finds the accesses that a write may race with. For global memory that is any write to the
    /// same object. For local memory it must also lie in the same *stretch*: a connected part of the
    /// control-flow graph, once that is cut at each barrier on local memory.
    fn find_exposed(&mut self, function: &Function, cfg: &Cfg, objects: &mut UnionFind) {
        let (mut stretches, mut accesses) =
            (UnionFind((0..function.blocks.len()).collect()), Vec::new());
        for &block in cfg.order() {
            let mut stretch = block.index();
            for &value in &function.blocks[block].values {
                let data = &function.values[value];
                if data.op == Op::Barrier && data.ordering().contains(Ordering::LOCAL) {
                    stretch = stretches.0.len();
                    stretches.0.push(stretch);
                }
                accesses.extend(data.op.access().map(|it| (value, it, stretch)));
            }
            function.blocks[block]
                .terminator
                .successors()
                .iter()
                .for_each(|it| stretches.join(stretch, it.index()));
        }
        // Each write adds `(object, its stretch, true)`, where `None` is the whole kernel, and
        // `(object, None, false)`, which says that the object is written somewhere.
        let mut written = FxHashSet::default();
        let mut keys = Vec::new();
        for (value, (access, pointer), stretch) in accesses {
            let (data, object) = (&function.values[value], objects.find(pointer.index()));
            let is_bound = self.space(access.space, pointer) == Space::Local
                && !data.ordering().contains(Ordering::ASYNC);
            let stretch = is_bound.then(|| stretches.find(stretch));
            if !matches!(data.op, Op::Load(..)) {
                written.extend([(object, stretch, true), (object, None, false)]);
            }
            keys.push((value, object, stretch));
        }
        for (value, object, stretch) in keys {
            let rivals = [(object, None, true), (object, stretch, stretch.is_some())];
            if rivals.iter().any(|it| written.contains(it)) {
                self.exposed.insert(value);
            }
        }
    }
}
