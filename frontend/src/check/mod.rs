//! Checks a syntax tree against the rules of OpenCL C, and builds the [`Program`] that it means.
//!
//! What is in error gets [`TypeId::ERROR`], and nothing more is said about anything that has that
//! type, so one mistake gives one message.

mod access;
mod assembly;
mod assignment;
mod attributes;
mod block;
mod builtin;
mod call;
mod conversion;
mod declarator;
mod enqueue;
mod expression;
mod function;
mod initializer;
mod intrinsic;
mod jumps;
mod kernel;
mod number;
mod operator;
mod pipe;
mod printf;
mod scope;
mod specifiers;
mod statement;
#[cfg(test)]
mod tests;
mod variable;
mod vector;

use cranecl_ir::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::ast::{Ast, Item, Pragma};
use crate::diagnostics::{Report, Warning};
use crate::program::{Node, NodeId, NodeKind, ObjectId, Program};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::types::{Qualified, TypeId};
use scope::{Binding, Scopes};

pub use attributes::{changes_meaning, is_honoured};
pub use intrinsic::is_intrinsic;
pub use number::read_integer;

/// Checks all of `ast`. The program is of use only if no error was reported.
pub fn check(ast: &Ast, context: &mut Context) -> Program {
    let defined_name = |item: &Item| match *item {
        Item::Function(id, _) => {
            Some(ast.declarations[id].declarators.first()?.declarator.name?.symbol)
        }
        _ => None,
    };
    let mut checker = Checker {
        ast,
        context,
        program: Program::new(2 * ast.exprs.len()),
        scopes: Scopes::default(),
        externals: FxHashMap::default(),
        defined_names: ast.items.iter().filter_map(defined_name).collect(),
        strings: FxHashMap::default(),
        resolved_builtins: FxHashMap::default(),
        body: Default::default(),
        open_blocks: Vec::new(),
        ndrange: None,
        checked: None,
        vector_literal: None,
        may_contract: true,
        max_member_align: None,
        data_bytes: 0,
        described: FxHashMap::default(),
    };
    for &item in &ast.items {
        if checker.context.diagnostics.is_full() {
            break;
        }
        match item {
            Item::Declaration(declaration) => checker.declaration(declaration, &mut Vec::new()),
            Item::Function(declaration, body) => checker.function_definition(declaration, body),
            Item::StaticAssert(assertion) => _ = checker.expression(assertion),
            Item::Pragma(pragma) => checker.pragma(pragma),
        }
    }

    if !checker.context.diagnostics.has_errors() {
        checker.report_missing_exports();
    }
    checker.program
}

struct Checker<'a, 'c> {
    ast: &'a Ast,
    context: &'a mut Context<'c>,
    program: Program,
    scopes: Scopes,
    /// The functions and objects with linkage, wherever they were declared.
    externals: FxHashMap<Symbol, Binding>,
    /// The functions that get a body somewhere in the unit.
    defined_names: FxHashSet<Symbol>,
    strings: FxHashMap<Box<[u8]>, ObjectId>,
    resolved_builtins: builtin::Resolved,
    /// An initializer that was checked early, to give `__auto_type` its type.
    checked: Option<(crate::ast::ExprId, NodeId)>,
    body: statement::BodyState,
    /// The block literals whose bodies are being checked, outermost first.
    open_blocks: Vec<block::OpenBlock>,
    /// `ndrange_t`, once it has been used.
    ndrange: Option<TypeId>,
    /// The parentheses that come next and are the parts of a literal of this type.
    vector_literal: Option<(crate::ast::ExprId, TypeId)>,
    /// `#pragma FP_CONTRACT`.
    may_contract: bool,
    /// `#pragma pack`.
    max_member_align: Option<u32>,
    /// The size of the initializers of static objects so far.
    data_bytes: u64,
    /// The fields of each struct that has been described for a kernel parameter.
    described: FxHashMap<TypeId, std::sync::Arc<[cranecl_ir::Field]>>,
}

impl Checker<'_, '_> {
    fn pragma(&mut self, pragma: Pragma) {
        match pragma {
            Pragma::FpContract(setting) => self.may_contract = setting.unwrap_or(true),
            Pragma::Pack(align) => self.max_member_align = align,
            Pragma::Precise => self.program.is_precise = true,
            Pragma::Warnings(levels) => self.context.diagnostics.levels = levels,
            // The parser has tied it to its loop.
            Pragma::Unroll(_) => {}
        }
    }

    fn has_feature(&self, feature: &str) -> bool {
        self.context.options.has_feature(feature)
    }

    /// Where a pointer points if its type does not say.
    fn default_pointee_space(&self) -> Space {
        if self.has_feature("__opencl_c_generic_address_space") {
            Space::Generic
        } else {
            Space::Private
        }
    }

    fn error(&mut self, span: Span, message: impl Into<String>) -> &mut Report {
        self.context.diagnostics.error(span, message)
    }

    fn warning(&mut self, kind: Warning, span: Span, message: impl Into<String>) -> &mut Report {
        self.context.diagnostics.warning(kind, span, message)
    }

    /// Reports an error, and gives the expression that stands for it.
    fn refuse(&mut self, span: Span, message: impl Into<String>) -> NodeId {
        self.error(span, message);
        self.invalid(span)
    }

    /// An expression about which an error has been reported.
    fn invalid(&mut self, span: Span) -> NodeId {
        self.add(NodeKind::Error, TypeId::ERROR, span)
    }

    fn is_invalid(&self, node: NodeId) -> bool {
        self.ty(node) == TypeId::ERROR
    }

    fn add(&mut self, kind: NodeKind, ty: impl Into<Qualified>, span: Span) -> NodeId {
        self.program.nodes.push(Node { kind, ty: ty.into(), span })
    }

    /// Adds an operation, as a constant if it is a scalar and each of its `operands` is a constant.
    fn add_folded(
        &mut self,
        kind: NodeKind,
        ty: TypeId,
        span: Span,
        operands: &[NodeId],
    ) -> NodeId {
        let node = self.add(kind, ty, span);
        if operands.iter().all(|&operand| self.is_constant(operand)) {
            self.fold(node);
        }
        node
    }

    fn fold(&mut self, node: NodeId) {
        let kind = match self.program.evaluate(node).as_deref() {
            Some([bits]) => NodeKind::Constant(bits.1),
            Some([low, high]) if self.program.types.is_wide(self.ty(node)) => {
                NodeKind::wide(u128::from(high.1) << 64 | u128::from(low.1))
            }
            _ => return,
        };
        self.program.nodes[node].kind = kind;
    }

    fn add_integer(&mut self, number: i128, ty: TypeId, span: Span) -> NodeId {
        let mask = self.program.element(ty).cell().ty().mask();
        let kind = if self.program.types.is_wide(ty) {
            NodeKind::wide(number as u128)
        } else {
            NodeKind::Constant(number as u64 & mask)
        };
        self.add(kind, ty, span)
    }

    fn is_constant(&self, node: NodeId) -> bool {
        matches!(self.program.nodes[node].kind, NodeKind::Constant(_) | NodeKind::WideConstant(_))
    }

    fn as_constant(&self, node: NodeId) -> Option<u64> {
        match self.program.nodes[node].kind {
            NodeKind::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    fn ty(&self, node: NodeId) -> TypeId {
        self.program.ty(node)
    }

    fn span(&self, node: NodeId) -> Span {
        self.program.nodes[node].span
    }

    /// A name in backquotes.
    fn quote(&self, symbol: Symbol) -> String {
        format!("`{}`", &self.context.symbols[symbol])
    }

    /// A type in backquotes.
    fn show(&self, ty: TypeId) -> String {
        format!("`{}`", self.program.types.describe(ty.into(), &self.context.symbols))
    }

    fn show_type_of(&self, node: NodeId) -> String {
        self.show(self.ty(node))
    }
}
