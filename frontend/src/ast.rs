//! The syntax tree of one translation unit, as the parser leaves it: no name is resolved yet.
//!
//! Nodes refer to each other by id, so a tree of any depth is dropped without recursion. Where the
//! parser recovered from an error it leaves an `Error` node, about which the checker says nothing.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::source::Span;
use crate::symbol::Symbol;

/// An expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ExprId(u32);
entity_impl!(ExprId, "expr");

/// A statement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StmtId(u32);
entity_impl!(StmtId, "stmt");

/// A declaration.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DeclarationId(u32);
entity_impl!(DeclarationId, "declaration");

/// A parameter, or a type name as in a cast.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeNameId(u32);
entity_impl!(TypeNameId, "type_name");

/// A translation unit.
#[derive(Debug, Default)]
pub struct Ast {
    /// What stands at file scope, in order.
    pub items: Vec<Item>,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub declarations: PrimaryMap<DeclarationId, Declaration>,
    pub type_names: PrimaryMap<TypeNameId, TypeName>,
}

/// An identifier and where it stands.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

/// Something at file scope.
#[derive(Clone, Copy, Debug)]
pub enum Item {
    Declaration(DeclarationId),
    /// A declaration with exactly one declarator, and a body that is a [`StmtKind::Block`].
    Function(DeclarationId, StmtId),
    /// An [`ExprKind::StaticAssert`].
    StaticAssert(ExprId),
    Pragma(Pragma),
}

/// A pragma that bears on what follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pragma {
    /// `FP_CONTRACT ON`, `OFF` or, as `None`, `DEFAULT`. It holds to the end of its block.
    FpContract(Option<bool>),
    /// The greatest alignment of the members of later structs, once `push` and `pop` are resolved.
    Pack(Option<u32>),
    /// Floating-point arithmetic is to keep its order, whatever the options allow.
    Precise,
    /// What becomes of warnings, once `push` and `pop` are resolved.
    Warnings(crate::diagnostics::Levels),
    /// How many trips of the next loop to unroll. [`u8::MAX`] stands for all.
    Unroll(u8),
}

/// The count of a [`Pragma::Unroll`]. It is only a hint, so anything but a small number stands for all.
pub fn unroll_count(spelling: &str) -> u8 {
    spelling.parse().map_or(u8::MAX, |count: u8| count.max(1))
}

/// `specifiers declarator = initializer, ...;`, also as a member of a struct.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub specifiers: Specifiers,
    pub declarators: Vec<InitDeclarator>,
    pub span: Span,
}

/// One of the things that a [`Declaration`] declares.
#[derive(Clone, Debug)]
pub struct InitDeclarator {
    pub declarator: Declarator,
    /// Any expression, or an [`ExprKind::InitList`].
    pub initializer: Option<ExprId>,
    /// The width of a bit-field, which the checker refuses.
    pub bit_width: Option<ExprId>,
}

/// A parameter, or a type as in a cast, in which case the declarator has no name.
#[derive(Clone, Debug)]
pub struct TypeName {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
    pub span: Span,
}

/// The words before a declarator, in source order. The checker judges how they combine.
pub type Specifiers = Vec<Specifier>;

/// One of the [`Specifiers`], or a qualifier after `*`.
#[derive(Clone, Debug)]
pub struct Specifier {
    pub kind: SpecifierKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SpecifierKind {
    Keyword(SpecifierKeyword),
    /// A typedef name. `uint`, `float4`, `size_t`, `image2d_t` and the like are predeclared ones.
    /// The checker reports a name that is not a type, with a suggestion.
    Named(Symbol),
    Record(Box<Record>),
    Enum(Box<Enum>),
    TypeofExpr(ExprId),
    TypeofType(TypeNameId),
    /// One entry of an `__attribute__((...))`.
    Attribute(Attribute),
}

/// A keyword among the specifiers, in any of its spellings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecifierKeyword {
    Void,
    Bool,
    Char,
    Short,
    Int,
    Long,
    Half,
    Float,
    Double,
    Signed,
    Unsigned,
    Int128,
    /// `__auto_type`.
    Inferred,
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
    Inline,
    Kernel,
    Const,
    Volatile,
    Restrict,
    Private,
    Local,
    Global,
    Constant,
    Generic,
    ReadOnly,
    WriteOnly,
    ReadWrite,
    Pipe,
}

/// `struct` or `union`, with a tag, a body or both.
#[derive(Clone, Debug)]
pub struct Record {
    pub is_union: bool,
    pub tag: Option<Name>,
    /// An anonymous struct or union is a declaration without declarators.
    pub members: Option<Vec<DeclarationId>>,
    /// Those after the keyword and those right after the closing brace.
    pub attributes: Vec<Attribute>,
    /// The static assertions among the members.
    pub assertions: Vec<ExprId>,
}

impl Record {
    pub fn keyword(&self) -> &'static str {
        if self.is_union { "union" } else { "struct" }
    }
}

/// `enum`, with a tag, a body or both.
#[derive(Clone, Debug)]
pub struct Enum {
    pub tag: Option<Name>,
    pub enumerators: Option<Vec<(Name, Option<ExprId>)>>,
    /// Those after the keyword and those right after the closing brace.
    pub attributes: Vec<Attribute>,
}

/// `name` or `name(arguments)`. The name may be a keyword, and keeps its underscores.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub arguments: Vec<Operand>,
}

/// What stands where either a type or an expression may.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Expr(ExprId),
    Type(TypeNameId),
}

/// A name, and how its type derives from the specifiers.
#[derive(Clone, Debug, Default)]
pub struct Declarator {
    pub name: Option<Name>,
    /// From the name outward: `*a[3]` is `[Array, Pointer]`, an array of pointers.
    pub derivations: Vec<Derivation>,
    /// Those before and after the declarator.
    pub attributes: Vec<Attribute>,
}

/// One step of a [`Declarator`].
#[derive(Clone, Debug)]
pub enum Derivation {
    /// `*` with the qualifiers and attributes after it.
    Pointer(Specifiers),
    /// `^` with the qualifiers after it.
    Block(Specifiers),
    /// `[qualifiers length]`.
    Array { qualifiers: Specifiers, length: Option<ExprId> },
    /// `(parameters)`. `(void)` arrives as one parameter.
    Function { params: Vec<TypeNameId>, is_variadic: bool },
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

/// The parser drops the attributes of statements, but for hints to unroll.
#[derive(Clone, Debug)]
pub enum StmtKind {
    Empty,
    Error,
    Expr(ExprId),
    Declaration(DeclarationId),
    Pragma(Pragma),
    Block(Vec<StmtId>),
    If(ExprId, StmtId, Option<StmtId>),
    While(ExprId, StmtId),
    DoWhile(StmtId, ExprId),
    For {
        init: Option<StmtId>,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        body: StmtId,
    },
    /// A loop, with the count of its [`Pragma::Unroll`] or `opencl_unroll_hint`.
    Unrolled(u8, StmtId),
    Switch(ExprId, StmtId),
    /// `case low:` or `case low ... high:`, with the statement that it labels.
    Case(ExprId, Option<ExprId>, StmtId),
    Default(StmtId),
    Label(Name, StmtId),
    Goto(Name),
    Break,
    Continue,
    Return(Option<ExprId>),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Also `true`, `false` and `__func__`.
    Name(Symbol),
    /// A preprocessing number as it is spelt; the checker reads it.
    Number(Symbol),
    /// The value of a character constant.
    Char(i32),
    /// Adjacent string literals, decoded and joined, without the final zero.
    String(Box<[u8]>),
    /// `(a)` or `(a, b, c)`: comma operators, or the parts of a vector literal if a cast to a
    /// vector type comes before it.
    Paren(Vec<ExprId>),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    /// `a = b`, or `a op= b`.
    Assign(Option<BinaryOp>, ExprId, ExprId),
    /// `a, b` outside parentheses.
    Comma(ExprId, ExprId),
    /// `a ? b : c`, or `a ?: c`.
    Conditional(ExprId, Option<ExprId>, ExprId),
    /// `(type) operand`. In `(float4)(a, b).x` the operand is all of `(a, b).x`, as C's grammar
    /// has it; the checker finds the vector literal in it.
    Cast(TypeNameId, ExprId),
    /// `(type){...}`, with an [`Self::InitList`].
    CompoundLiteral(TypeNameId, ExprId),
    /// `{...}`, as an initializer.
    InitList(Vec<InitItem>),
    Call(ExprId, Vec<ExprId>),
    Index(ExprId, ExprId),
    /// `a.name`.
    Member(ExprId, Name),
    /// `a->name`.
    Arrow(ExprId, Name),
    Measure(Measure, Operand),
    /// `__builtin_offsetof(type, a.b[1])`.
    Offsetof(TypeNameId, Vec<Designator>),
    /// `__builtin_astype(value, type)`, or `__builtin_bit_cast(type, value)`.
    AsType(ExprId, TypeNameId),
    /// `__builtin_convertvector(value, type)`.
    ConvertVector(ExprId, TypeNameId),
    /// `__builtin_types_compatible_p(type, type)`.
    SameTypes(TypeNameId, TypeNameId),
    Assembly(Box<Assembly>),
    /// `_Generic`. The `default` arm has no type.
    Generic(ExprId, Vec<(Option<TypeNameId>, ExprId)>),
    /// `({...})`, with a [`StmtKind::Block`].
    Statements(StmtId),
    BlockLiteral(Box<BlockLiteral>),
    /// `_Static_assert(condition, message)`, as an expression statement or [`Item::StaticAssert`].
    StaticAssert(ExprId, Option<ExprId>),
}

/// `^ result (parameters) {...}`.
#[derive(Clone, Debug)]
pub struct BlockLiteral {
    pub result: Option<TypeNameId>,
    pub params: Vec<TypeNameId>,
    pub is_variadic: bool,
    /// A [`StmtKind::Block`].
    pub body: StmtId,
}

/// `__asm__(text : outputs : inputs : clobbers)`. An operand is a string and an expression.
#[derive(Clone, Debug)]
pub struct Assembly {
    pub text: ExprId,
    pub outputs: Vec<(ExprId, ExprId)>,
    pub inputs: Vec<(ExprId, ExprId)>,
    pub clobbers: Vec<ExprId>,
}

/// One entry of an initializer list.
#[derive(Clone, Debug)]
pub struct InitItem {
    pub designators: Vec<Designator>,
    pub value: ExprId,
}

#[derive(Clone, Copy, Debug)]
pub enum Designator {
    Field(Name),
    /// `[first]` or `[first ... last]`.
    Index(ExprId, Option<ExprId>),
}

/// An operator that asks about a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Sizeof,
    Alignof,
    VecStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Negate,
    /// `!`
    Not,
    /// `~`
    Complement,
    Deref,
    AddressOf,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    Lt,
    Gt,
    Le,
    Ge,
    Eq,
    Ne,
    BitAnd,
    BitXor,
    BitOr,
    LogicalAnd,
    LogicalOr,
}
