//! Works out the type that a declaration's specifiers name, and defines structs, unions and enums.

use cranecl_ir::{Element, ImageAccess, Space};
use cranecl_stdlib::ElementFacts;
use smallvec::SmallVec;

use super::Checker;
use super::attributes::Attributes;
use super::declarator::Declared;
use super::scope::{Binding, Tag};
use crate::ast::{
    self, DeclarationId, Name, Specifier, SpecifierKeyword as Keyword, SpecifierKind,
};
use crate::diagnostics::Warning;
use crate::source::Span;
use crate::stack::with_stack;
use crate::types::{Kind, Member, Qualified, TypeId, predeclared, space_name};

/// What a list of specifiers says.
pub(super) struct Specified {
    pub base: Declared,
    /// Where the operand of `__typeof__` lies. That binds a pointer to its type, but not a copy.
    pub operand_space: Option<Space>,
    pub storage: Option<Keyword>,
    pub is_inline: bool,
    /// Whether an initializer is to give the type.
    pub is_inferred: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

impl Checker<'_, '_> {
    /// `span` is that of the whole declaration.
    pub(super) fn specifiers(&mut self, specifiers: &[Specifier], span: Span) -> Specified {
        self.specify(specifiers, false, span)
    }

    /// The same, where `__auto_type` may be allowed.
    pub(super) fn specify(
        &mut self,
        specifiers: &[Specifier],
        may_infer: bool,
        span: Span,
    ) -> Specified {
        let mut specified = Specified {
            base: TypeId::INT.into(),
            operand_space: None,
            storage: None,
            is_inline: false,
            is_inferred: false,
            is_kernel: false,
            attributes: Attributes::default(),
        };
        let mut words = SmallVec::<[Keyword; 4]>::new();
        let mut named = SmallVec::<[Declared; 1]>::new();
        for &Specifier { ref kind, span } in specifiers {
            use Keyword::*;
            match *kind {
                SpecifierKind::Keyword(
                    word @ (Void | Bool | Char | Short | Int | Long | Half | Float | Double
                    | Signed | Unsigned | Int128 | Inferred),
                ) => words.push(word),
                SpecifierKind::Keyword(word @ (Typedef | Extern | Static | Auto | Register)) => {
                    if specified.storage.replace(word).is_some_and(|earlier| earlier != word) {
                        self.error(span, "a declaration can have only one storage class");
                    }
                }
                SpecifierKind::Keyword(Inline) => specified.is_inline = true,
                SpecifierKind::Keyword(Kernel) => specified.is_kernel = true,
                SpecifierKind::Keyword(_) => {}
                SpecifierKind::Attribute(ref it) => self.attribute(it, &mut specified.attributes),
                SpecifierKind::Named(symbol) => named.push(self.named_type(Name { symbol, span })),
                SpecifierKind::Record(ref it) => {
                    named.push(with_stack(|| self.record(it, span)).into())
                }
                SpecifierKind::Enum(ref it) => named.push(self.enumeration(it).into()),
                SpecifierKind::TypeofType(it) => named.push(self.type_name(it)),
                SpecifierKind::TypeofExpr(operand) => {
                    let node = self.expression(operand);
                    let mut ty = self.program.nodes[node].ty;
                    specified.operand_space = ty.space.take().filter(|&it| it != Space::Private);
                    named.push(Declared { ty, align: None });
                }
            }
        }
        specified.base = match (&named[..], &words[..]) {
            (&[named], []) => named,
            ([first, ..], _) if first.ty.id == TypeId::ERROR => *first,
            ([], []) => {
                self.warning(
                    Warning::ImplicitInt,
                    span.first.into(),
                    "the type is missing, and is taken to be `int`",
                );
                TypeId::INT.into()
            }
            ([], [Keyword::Inferred]) if may_infer => {
                specified.is_inferred = true;
                TypeId::INT.into()
            }
            ([], words)
                if let Some(ty) = basic_type(words, self.context.options.is_from_binary_1) =>
            {
                ty.into()
            }
            _ => {
                let last = specifiers.last().map_or(span, |last| last.span);
                self.error(span.to(last), "these specifiers do not make one type");
                TypeId::ERROR.into()
            }
        };
        let is_pipe = |it: &&Specifier| matches!(it.kind, SpecifierKind::Keyword(Keyword::Pipe));
        if let Some(keyword) = specifiers.iter().find(is_pipe) {
            specified.base = self.pipe_of(specified.base.ty.id, keyword.span).into();
        }
        self.qualify(&mut specified.base.ty, specifiers);
        specified
    }

    /// Adds the qualifiers among `specifiers` to `ty`.
    pub(super) fn qualify(&mut self, ty: &mut Qualified, specifiers: &[Specifier]) {
        for &Specifier { ref kind, span } in specifiers {
            match kind {
                SpecifierKind::Keyword(Keyword::Const) => ty.is_const = true,
                SpecifierKind::Keyword(Keyword::Volatile) => ty.is_volatile = true,
                SpecifierKind::Keyword(Keyword::Restrict) => ty.is_restrict = true,
                SpecifierKind::Keyword(Keyword::Private) => self.place_in(ty, Space::Private, span),
                SpecifierKind::Keyword(Keyword::Local) => self.place_in(ty, Space::Local, span),
                SpecifierKind::Keyword(Keyword::Global) => self.place_in(ty, Space::Global, span),
                SpecifierKind::Keyword(Keyword::Constant) => {
                    self.place_in(ty, Space::Constant, span)
                }
                SpecifierKind::Keyword(Keyword::Generic) => self.place_in(ty, Space::Generic, span),
                SpecifierKind::Attribute(attribute) => self.place_by_attribute(ty, attribute),
                SpecifierKind::Keyword(Keyword::ReadOnly) => {
                    self.grant(ty, ImageAccess::ReadOnly, span)
                }
                SpecifierKind::Keyword(Keyword::WriteOnly) => {
                    self.grant(ty, ImageAccess::WriteOnly, span)
                }
                SpecifierKind::Keyword(Keyword::ReadWrite) => {
                    self.grant(ty, ImageAccess::ReadWrite, span)
                }
                _ => {}
            }
        }
    }

    pub(super) fn place_in(&mut self, ty: &mut Qualified, space: Space, span: Span) {
        if space == Space::Generic && self.default_pointee_space() != Space::Generic {
            self.error(span, "there is no generic address space in this version of OpenCL C")
                .note("it needs OpenCL C 2.0, or 3.0 with `__opencl_c_generic_address_space`");
        }
        match ty.space.replace(space) {
            Some(earlier) if earlier != space => {
                let (earlier, space) = (space_name(earlier), space_name(space));
                self.error(span, format!("a type cannot be both `{earlier}` and `{space}`"));
            }
            _ => {}
        }
    }

    fn grant(&mut self, ty: &mut Qualified, access: ImageAccess, span: Span) {
        match self.program.types.kind(ty.id) {
            Kind::Image(shape, _) => ty.id = self.program.types.intern(Kind::Image(shape, access)),
            Kind::Pipe(..) if access == ImageAccess::ReadWrite => {
                self.error(span, "a pipe is either `read_only` or `write_only`");
                return;
            }
            Kind::Pipe(packet, _) => ty.id = self.program.types.intern(Kind::Pipe(packet, access)),
            Kind::Error => return,
            _ => {
                self.error(span, "only an image or a pipe can have an access qualifier");
                return;
            }
        }
        if access == ImageAccess::ReadWrite && !self.has_feature("__opencl_c_read_write_images") {
            self.error(span, "there are no `read_write` images in this version of OpenCL C")
                .note("they need OpenCL C 2.0, or 3.0 with `__opencl_c_read_write_images`");
        }
    }

    fn named_type(&mut self, name: Name) -> Declared {
        let spelling = &self.context.symbols[name.symbol];
        match self.scopes.names.find(name.symbol) {
            Some(Binding::Typedef(declared)) => return declared,
            Some(Binding::Error) => {}
            Some(_) => _ = self.error(name.span, format!("`{spelling}` is not a type")),
            None => {
                if let Some(kind) = predeclared::find_type(spelling, self.context.options) {
                    return self.program.types.intern(kind).into();
                }
                if predeclared::is_ndrange(spelling, self.context.options) {
                    return self.ndrange_type().into();
                }
                let message = format!("unknown type name `{spelling}`");
                if let Some(tag) = self.scopes.tags.find(name.symbol) {
                    let help = format!("write `{} {spelling}`", tag.keyword);
                    self.error(name.span, message).help(help);
                } else if !self.report_unavailable(name) {
                    let own = self.visible_names(|binding| matches!(binding, Binding::Typedef(_)));
                    self.report_unknown(
                        name,
                        message,
                        own.into_iter().chain(predeclared::type_names()),
                    );
                }
                self.scopes.names.bind(name, Binding::Error);
            }
        }
        TypeId::ERROR.into()
    }

    /// The earlier declaration that a tag refers to. A definition looks only in its own scope.
    fn earlier_tag(&mut self, name: Option<Name>, keyword: &str, defines: bool) -> Option<Tag> {
        let name = name?;
        let innermost = self.scopes.tags.find_innermost(name.symbol);
        let tag = if defines { innermost?.0 } else { self.scopes.tags.find(name.symbol)? };
        if tag.keyword != keyword {
            let tag_name = self.quote(name.symbol);
            self.error(name.span, format!("{tag_name} was declared with `{}`", tag.keyword));
            return None;
        }
        if let Some((_, earlier)) = innermost.filter(|_| defines && tag.is_defined) {
            self.report_redefinition(name, earlier);
            return None;
        }
        Some(tag)
    }

    /// `struct S;` alone declares a new type, whatever `S` is in the scopes around it.
    pub(super) fn hide_outer_tag(&mut self, declaration: &ast::Declaration) {
        if let ([], [only]) = (&declaration.declarators[..], &declaration.specifiers[..])
            && let SpecifierKind::Record(record) = &only.kind
            && let (Some(name), None) = (record.tag, &record.members)
            && self.scopes.tags.find_innermost(name.symbol).is_none()
        {
            let ty = self.program.types.declare_record(record.is_union, Some(name.symbol));
            self.scopes.tags.bind(name, Tag { keyword: record.keyword(), ty, is_defined: false });
        }
    }

    fn record(&mut self, record: &ast::Record, span: Span) -> TypeId {
        let keyword = record.keyword();
        let is_defined = record.members.is_some();
        let earlier = self.earlier_tag(record.tag, keyword, is_defined);
        let ty = earlier.map(|tag| tag.ty).unwrap_or_else(|| {
            self.program.types.declare_record(record.is_union, record.tag.map(|tag| tag.symbol))
        });
        if let Some(name) = record.tag.filter(|_| is_defined || earlier.is_none()) {
            self.scopes.tags.bind(name, Tag { keyword, ty, is_defined });
        }
        let (Some(declarations), Kind::Record(id)) = (&record.members, self.program.types.kind(ty))
        else {
            return ty;
        };
        let mut attributes = Attributes::default();
        self.attributes(&record.attributes, &mut attributes);
        let mut members = Vec::new();
        for &declaration in declarations {
            self.members(declaration, attributes.is_packed, &mut members);
        }
        record.assertions.iter().for_each(|&assertion| _ = self.expression(assertion));
        for member in members.iter().rev().skip(1) {
            if let Kind::Array(_, None) = self.program.types.kind(member.ty.id) {
                self.error(member.span, "only the last member can be an array of unknown length");
            }
        }
        let align = attributes.align.unwrap_or(1);
        for (name, span) in self.program.types.complete_record(id, &members, align) {
            self.error(span, format!("there is already a member {}", self.quote(name)));
        }
        if self.is_within_limits(ty, span) {
            return ty;
        }
        if let Some(name) = record.tag {
            self.scopes.tags.bind(name, Tag { keyword, ty: TypeId::ERROR, is_defined });
        }
        TypeId::ERROR
    }

    fn members(&mut self, id: DeclarationId, is_packed: bool, members: &mut Vec<Member>) {
        let declaration = &self.ast.declarations[id];
        let specified = self.specifiers(&declaration.specifiers, declaration.span);
        let mut add = |checker: &Self, name, declared: Declared, attributes: &Attributes, span| {
            let natural = checker.align_of(declared);
            let align = if is_packed || attributes.is_packed { 1 } else { natural };
            let align = align.max(attributes.align.unwrap_or(1));
            let align = align.min(checker.max_member_align.unwrap_or(u32::MAX));
            members.push(Member { name, ty: declared.ty, align, span });
        };
        let is_anonymous = |specifier: &Specifier| matches!(&specifier.kind, SpecifierKind::Record(record) if record.tag.is_none());
        if declaration.declarators.is_empty() && declaration.specifiers.iter().any(is_anonymous) {
            add(self, None, specified.base, &specified.attributes, declaration.span);
        }
        for member in &declaration.declarators {
            let name = member.declarator.name;
            let span = name.map_or(declaration.span, |name| name.span);
            let (mut declared, attributes) =
                self.object_declarator(&specified, &member.declarator, span);
            let types = &self.program.types;
            let (ty, inner) = (declared.ty, types.innermost(declared.ty.id));
            let problem = match types.kind(inner) {
                _ if member.bit_width.is_some() => Some("OpenCL C has no bit-fields".to_owned()),
                _ if ty.space.is_some() => Some("a member cannot have an address space".to_owned()),
                Kind::Image(..)
                | Kind::Sampler
                | Kind::Event
                | Kind::Pipe(..)
                | Kind::Block(..) => {
                    Some(format!("a member cannot have type {}", self.show(inner)))
                }
                _ if !types.is_complete(inner) => {
                    Some(format!("a member cannot have the incomplete type {}", self.show(inner)))
                }
                _ => None,
            };
            if let Some(problem) = problem {
                self.error(span, problem);
                declared = TypeId::ERROR.into();
            }
            add(self, name.map(|name| name.symbol), declared, &attributes, span);
        }
    }

    fn enumeration(&mut self, enumeration: &ast::Enum) -> TypeId {
        let earlier = self.earlier_tag(enumeration.tag, "enum", enumeration.enumerators.is_some());
        let Some(enumerators) = &enumeration.enumerators else {
            return earlier.map_or(TypeId::UINT, |tag| tag.ty);
        };
        use Element::*;
        let holding = |choices: &[Element], least: i128, most: i128| {
            let holds = |choice: &&Element| choice.range().0 <= least && most <= choice.range().1;
            choices.iter().find(holds).copied().unwrap_or(Long)
        };
        let (mut next, mut least, mut most) = (0, 0, 0);
        for &(name, value) in enumerators {
            let value = value.and_then(|it| self.integer_constant(it, "an enumerator's value"));
            let value = value.unwrap_or(next);
            let element = holding(&[Int, Uint, Long, Ulong], value, value);
            let bits = value as u64 & element.cell().ty().mask();
            self.bind_once(name, Binding::Constant(bits, TypeId::scalar(element)));
            (next, least, most) = (value + 1, least.min(value), most.max(value));
        }
        let mut attributes = Attributes::default();
        self.attributes(&enumeration.attributes, &mut attributes);
        let choices = [Uchar, Char, Ushort, Short, Uint, Int, Ulong];
        let choices = if attributes.is_packed { &choices } else { &choices[4..] };
        let ty = TypeId::scalar(holding(choices, least, most));
        if let Some(name) = enumeration.tag {
            self.scopes.tags.bind(name, Tag { keyword: "enum", ty, is_defined: true });
        }
        ty
    }
}

/// The type that words such as `unsigned long int` make.
fn basic_type(words: &[Keyword], is_from_binary_1: bool) -> Option<TypeId> {
    use Keyword::*;
    let count = |word| words.iter().filter(|&&each| each == word).count();
    let (signs, ints) = (count(Signed) + count(Unsigned), count(Int));
    let rest: SmallVec<[_; 2]> =
        words.iter().filter(|word| !matches!(word, Signed | Unsigned | Int)).collect();
    let element = match (&rest[..], signs, ints) {
        ([Void], 0, 0) => return Some(TypeId::VOID),
        ([Bool], 0, 0) => return Some(TypeId::BOOL),
        ([Half], 0, 0) => Element::Half,
        ([Float], 0, 0) => Element::Float,
        ([Double], 0, 0) => Element::Double,
        ([Char], 0..=1, 0) => Element::Char,
        ([Short], 0..=1, 0..=1) => Element::Short,
        ([], 0..=1, 0..=1) => Element::Int,
        ([Long, Long], 0..=1, 0..=1) | ([Int128], 0..=1, 0) if !is_from_binary_1 => {
            return Some(TypeId::wide(count(Unsigned) == 0));
        }
        ([Long] | [Long, Long], 0..=1, 0..=1) => Element::Long,
        _ => return None,
    };
    Some(TypeId::scalar(if count(Unsigned) > 0 { element.to_unsigned() } else { element }))
}
