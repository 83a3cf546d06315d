//! A checked translation unit: every name is resolved, every expression has a type, and every
//! conversion is explicit. Lowering reads it only if there was no error, and trusts it.

use std::collections::BTreeMap;

pub use cranecl_ir::Request;
use cranecl_ir::{Inlining, KernelParam, Linkage};
use cranelift_entity::{PrimaryMap, entity_impl};

use crate::ast::BinaryOp;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::types::{Qualified, TypeId, Types};

macro_rules! ids {
    ($($name:ident),+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(u32);
        entity_impl!($name);
    )+};
}
ids!(NodeId, StatementId, InitializerId, VariableId, ObjectId, FunctionId, BuiltinId, LabelId);

pub struct Program {
    pub types: Types,
    pub functions: PrimaryMap<FunctionId, Function>,
    /// The functions that are defined here, in order.
    pub definitions: Vec<FunctionId>,
    /// Those that the host may call, each with the parameters of its kernel.
    pub exports: Vec<(FunctionId, Vec<KernelParam>)>,
    pub objects: PrimaryMap<ObjectId, Object>,
    pub variables: PrimaryMap<VariableId, Variable>,
    pub statements: PrimaryMap<StatementId, Statement>,
    pub nodes: PrimaryMap<NodeId, Node>,
    pub initializers: PrimaryMap<InitializerId, Initializer>,
    pub builtins: PrimaryMap<BuiltinId, cranecl_stdlib::Overload>,
    /// Whether a pragma keeps floating-point arithmetic in its order. That holds for the whole unit.
    pub is_precise: bool,
    lists: Vec<NodeId>,
}

pub struct Function {
    pub name: Symbol,
    /// The definition's name, or else the first declaration's.
    pub span: Span,
    pub params: Vec<TypeId>,
    pub result: TypeId,
    pub is_static: bool,
    /// Whether every declaration is `inline` and none `extern`, so no other unit sees this one.
    pub is_only_inline: bool,
    pub is_weak: bool,
    pub is_overloadable: bool,
    /// The previous `overloadable` function of the same name.
    pub overloads: Option<FunctionId>,
    pub inlining: Inlining,
    pub kernel: Option<Kernel>,
    pub body: Option<Body>,
    /// What a block literal takes from around it. Each is one more parameter, after its own.
    pub captures: Vec<Capture>,
}

#[derive(Clone, Copy)]
pub struct Capture {
    /// A variable of the enclosing function that keeps the value from when the literal was met.
    pub copy: VariableId,
    /// The type of an array, of which only the address is kept.
    pub array: Option<TypeId>,
}

#[derive(Default)]
pub struct Kernel {
    pub params: Vec<KernelParam>,
    pub required_local_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u8>,
    pub attributes: Vec<String>,
}

pub struct Body {
    pub params: Vec<VariableId>,
    pub block: StatementId,
}

/// A variable or a literal that is not in private memory.
pub struct Object {
    pub name: Symbol,
    pub span: Span,
    pub ty: Qualified,
    pub align: u32,
    pub linkage: Linkage,
    /// `None` if it has no initializer.
    pub data: Option<Data>,
}

/// The value of an initializer that is known when compiling.
#[derive(Clone, Default)]
pub struct Data {
    /// The first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// By offset: the object pointed to, and how far into it.
    pub pointers: BTreeMap<u64, (ObjectId, i64)>,
}

/// A parameter, an automatic variable or a compound literal.
pub struct Variable {
    pub name: Symbol,
    pub span: Span,
    pub ty: Qualified,
    pub align: u32,
    /// The value of a `const` scalar whose initializer is constant.
    pub known: Option<NodeId>,
    /// Whether anything but its initializer stores to it by name.
    pub is_written: bool,
    /// Whether a pointer to it is made.
    pub is_addressed: bool,
    /// Whether it holds an array that is indexed by something other than a constant.
    pub is_indexed: bool,
    /// Whether a jump can enter its scope and so miss its initializer.
    pub is_bypassed: bool,
}

/// Values for the parts of an object, to be stored in order.
#[derive(Default)]
pub struct Initializer {
    pub parts: Vec<(u64, NodeId)>,
    /// Whether the object has to be zeroed first.
    pub has_gaps: bool,
}

pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
    /// Whether control can enter it other than at the top.
    pub holds_label: bool,
}

pub enum StatementKind {
    Evaluate(NodeId),
    Declare(VariableId, Option<InitializerId>),
    /// The variables that it declares directly end with it.
    Block(Vec<StatementId>),
    If(NodeId, StatementId, Option<StatementId>),
    Loop {
        condition: Option<NodeId>,
        step: Option<NodeId>,
        body: StatementId,
        tests_first: bool,
        /// See [`BlockData::unroll`](cranecl_ir::BlockData::unroll).
        unroll: Option<u8>,
    },
    Switch {
        value: NodeId,
        cases: Vec<Case>,
        default: Option<LabelId>,
        body: StatementId,
    },
    Labeled(LabelId, StatementId),
    Goto(LabelId),
    Break,
    Continue,
    Return(Option<NodeId>),
}

/// An inclusive range. A switch's cases are sorted and do not overlap.
#[derive(Clone, Copy)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub label: LabelId,
    pub span: Span,
}

/// An expression. Only a place's type has qualifiers.
#[derive(Clone, Copy)]
pub struct Node {
    pub kind: NodeKind,
    pub ty: Qualified,
    pub span: Span,
}

/// Operands are values, except where they are called places.
#[derive(Clone, Copy)]
pub enum NodeKind {
    Error,

    Variable(VariableId),
    Object(ObjectId),
    Deref(NodeId),
    /// A field at an offset, of a place or of a value.
    Field(NodeId, u64),
    /// An element of an array or a vector, which is a place or a value, by a 64-bit index.
    Element(NodeId, NodeId),
    /// Components of a vector, which is a place or a value.
    Swizzle(NodeId, Lanes),
    /// A compound literal.
    Temporary(VariableId, InitializerId),

    /// A scalar, as its register holds it. The high word of a wide one is zero.
    Constant(u64),
    /// Any other wide constant.
    WideConstant([u64; 2]),
    /// All bits zero.
    Zero,
    /// The contents of a place.
    Load(NodeId),
    /// The address of a place, or of an aggregate value.
    Address(NodeId),
    /// Between scalars and pointers, between vectors of one length, or to `void`.
    Convert(NodeId),
    /// A generic pointer if it points into the address space of the result's type, or else null.
    Narrow(NodeId),
    /// The same bytes as another scalar or vector type.
    Reinterpret(NodeId),
    Splat(NodeId),
    /// The components of scalars and vectors, joined.
    Vector(List),
    Negate(NodeId),
    Complement(NodeId),
    Not(NodeId),
    /// An arithmetic, bitwise or shift operator whose operands have the result's type.
    Binary {
        op: BinaryOp,
        left: NodeId,
        right: NodeId,
        may_fuse: bool,
    },
    /// A comparison of two values of one type.
    Compare(BinaryOp, NodeId, NodeId),
    /// `&&` or `||`, on any two scalars or on two vectors of one type.
    Logical(BinaryOp, NodeId, NodeId),
    /// `?:` with a scalar condition.
    Conditional(NodeId, NodeId, NodeId),
    /// `?:` with a vector condition.
    Blend(NodeId, NodeId, NodeId),
    /// A pointer moved by a 64-bit index times a stride.
    Offset(NodeId, NodeId, i64),
    /// The distance between two pointers, in strides.
    Distance(NodeId, NodeId, u64),
    /// Stores a value to a place, and gives the value.
    Assign(NodeId, NodeId),
    /// Stores to a place a value that is worked out from [`Self::Current`].
    Update {
        place: NodeId,
        value: NodeId,
        gives_old: bool,
    },
    /// The contents of the place of the innermost [`Self::Update`].
    Current,
    Comma(NodeId, NodeId),
    Call(FunctionId, List),
    Builtin(BuiltinId, List),
    /// The object that holds the format, if that is known, and all the arguments.
    Printf(Option<ObjectId>, List),
    Stop(Stop),
    Request(Request, List),
    /// A block, and the value of its last expression if that counts.
    Statements(StatementId, Option<NodeId>),
}

/// An expression that cannot be run past.
#[derive(Clone, Copy)]
pub enum Stop {
    /// Ends the launch with an error.
    Trap,
    /// Inline assembly, which fails the build unless it is dead code.
    Assembly,
}

impl NodeKind {
    pub fn wide(bits: u128) -> Self {
        u64::try_from(bits)
            .map_or(Self::WideConstant([bits as u64, (bits >> 64) as u64]), Self::Constant)
    }
}

/// A run of nodes.
#[derive(Clone, Copy)]
pub struct List {
    start: u32,
    len: u32,
}

/// Up to 16 component numbers. The fourth component of a vector of three reads as zero.
#[derive(Clone, Copy, Default)]
pub struct Lanes {
    /// Four bits for each, in two halves to keep a [`Node`] small.
    digits: [u32; 2],
    len: u8,
}

impl Program {
    pub fn new(expected_nodes: usize) -> Self {
        Self {
            types: Types::new(),
            functions: PrimaryMap::new(),
            definitions: Vec::new(),
            exports: Vec::new(),
            objects: PrimaryMap::new(),
            variables: PrimaryMap::new(),
            statements: PrimaryMap::new(),
            nodes: PrimaryMap::with_capacity(expected_nodes),
            initializers: PrimaryMap::new(),
            builtins: PrimaryMap::new(),
            is_precise: false,
            lists: Vec::new(),
        }
    }

    pub fn add_list(&mut self, nodes: &[NodeId]) -> List {
        let start = self.lists.len() as u32;
        self.lists.extend(nodes);
        List { start, len: nodes.len() as u32 }
    }

    pub fn list(&self, list: List) -> &[NodeId] {
        &self.lists[list.start as usize..][..list.len as usize]
    }

    pub fn ty(&self, node: NodeId) -> TypeId {
        self.nodes[node].ty.id
    }

    /// The expression that `node` selects a part of, or `node` itself.
    pub fn whole(&self, mut node: NodeId) -> NodeId {
        while let NodeKind::Field(base, _)
        | NodeKind::Element(base, _)
        | NodeKind::Swizzle(base, _) = self.nodes[node].kind
        {
            node = base;
        }
        node
    }

    /// The nodes that `node` is made of, apart from initializers and statements.
    pub fn operands(&self, node: NodeId) -> smallvec::SmallVec<[NodeId; 4]> {
        use NodeKind::*;
        match self.nodes[node].kind {
            Error | Variable(_) | Object(_) | Temporary(..) | Constant(_) | WideConstant(_)
            | Stop(_) | Zero | Current => &[],
            Deref(a)
            | Field(a, _)
            | Swizzle(a, _)
            | Load(a)
            | Address(a)
            | Convert(a)
            | Narrow(a)
            | Reinterpret(a)
            | Splat(a)
            | Negate(a)
            | Complement(a)
            | Not(a) => return [a][..].into(),
            Element(a, b)
            | Binary { left: a, right: b, .. }
            | Compare(_, a, b)
            | Logical(_, a, b)
            | Offset(a, b, _)
            | Distance(a, b, _)
            | Assign(a, b)
            | Update { place: a, value: b, .. }
            | Comma(a, b) => return [a, b][..].into(),
            Conditional(a, b, c) | Blend(a, b, c) => return [a, b, c][..].into(),
            Statements(_, ref last) => last.as_slice(),
            Vector(list)
            | Call(_, list)
            | Builtin(_, list)
            | Printf(_, list)
            | Request(_, list) => self.list(list),
        }
        .into()
    }

    /// Whether `node` is an lvalue.
    pub fn is_place(&self, node: NodeId) -> bool {
        self.nodes[node].ty.space.is_some()
    }
}

impl Function {
    /// A function that is not defined, and has no attributes.
    pub fn new(name: Symbol, span: Span, params: Vec<TypeId>, result: TypeId) -> Self {
        Self {
            name,
            span,
            params,
            result,
            is_static: false,
            is_only_inline: true,
            is_overloadable: false,
            overloads: None,
            inlining: Inlining::Auto,
            kernel: None,
            body: None,
            is_weak: false,
            captures: Vec::new(),
        }
    }

    /// The parameters that the source declares.
    pub fn own_params(&self) -> &[TypeId] {
        &self.params[..self.params.len() - self.captures.len()]
    }
}

impl Lanes {
    pub fn len(self) -> u8 {
        self.len
    }

    pub fn get(self, index: u8) -> u8 {
        (self.digits[usize::from(index / 8)] >> (index % 8 * 4) & 0xf) as u8
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..self.len).map(move |index| self.get(index))
    }
}

impl FromIterator<u8> for Lanes {
    fn from_iter<I: IntoIterator<Item = u8>>(numbers: I) -> Self {
        let mut lanes = Self::default();
        for number in numbers {
            lanes.digits[usize::from(lanes.len / 8)] |= u32::from(number) << (lanes.len % 8 * 4);
            lanes.len += 1;
        }
        lanes
    }
}

impl Object {
    /// Whether its initializer is its value for good.
    pub fn is_fixed(&self) -> bool {
        self.data.is_some()
            && self.ty.is_read_only()
            && !self.ty.is_volatile
            && self.linkage != Linkage::Weak
    }

    /// The bytes before the first zero.
    pub fn text(&self) -> &[u8] {
        let bytes = self.data.as_ref().map_or(&[][..], |data| &data.bytes);
        bytes.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}
