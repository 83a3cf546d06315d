//! Reads a module's declarations. Bodies are read afterwards, so a name may be used before it is
//! declared. Whatever the verifier can find is left to it, and traced back to its token.

use rustc_hash::FxHashMap;

use super::VERSION;
use super::keywords::{usual_type_name, vector_from_word};
use super::lexer::{Cursor, Kind, Parsed, Token, tokenize};
use super::parse_body::parse_body;
use crate::verifier::{self, Part, Place};
use crate::{
    Element, Function, FunctionId, Global, GlobalData, HostCall, Inlining, Kernel, KernelParam,
    Linkage, Module, ParamKind, Qualifiers, Relocation, SourceFile, Type,
};

/// What the bodies need to know of the declarations.
#[derive(Default)]
pub(super) struct Reader<'t> {
    pub module: Module,
    pub functions: Names<'t, FunctionId>,
    pub globals: Names<'t, Global>,
    pub host_calls: FxHashMap<(String, Vec<u8>, Type), HostCall>,
    /// The token to blame for each thing that the verifier may refuse.
    pub places: FxHashMap<Place, Token<'t>>,
    /// Whether instructions get the positions of their own lines.
    pub is_own_source: bool,
    bodies: Vec<(FunctionId, Vec<Token<'t>>, Cursor<'t>)>,
    kernel_functions: Vec<Token<'t>>,
    pointers: Vec<(Global, u64, Token<'t>, i64)>,
}

/// The labels of one kind of thing.
pub(super) struct Names<'t, T>(FxHashMap<&'t str, T>);

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<'t, T: Copy> Names<'t, T> {
    pub fn define(&mut self, label: Token<'t>, entity: T) -> Parsed<()> {
        match self.0.insert(label.text, entity) {
            Some(_) => Err(label.error(format!("`{}` is defined twice", label.text))),
            None => Ok(()),
        }
    }

    pub fn find(&self, label: Token<'_>, kind: &str) -> Parsed<T> {
        let entity = self.0.get(label.text).copied();
        entity.ok_or_else(|| label.error(format!("there is no {kind} `{}`", label.text)))
    }
}

pub(super) fn module(file_name: &str, text: &str) -> Parsed<Module> {
    let tokens = tokenize(text)?;
    let mut cursor = Cursor(&tokens);
    let mut reader = Reader::default();
    header(&mut cursor)?;
    reader.is_own_source = !cursor.eat("files");
    if reader.is_own_source {
        reader.module.files = vec![SourceFile { name: file_name.into(), text: text.into() }];
    } else {
        let file = |name| SourceFile { name, text: "".into() };
        reader.module.files = cursor.list(|cursor| cursor.string()?.name().map(file))?;
        cursor.end_line()?;
    }
    while cursor.peek().kind != Kind::End {
        reader.declaration(&mut cursor)?;
        cursor.end_line()?;
    }
    reader.resolve()?;
    match verifier::verify(&reader.module) {
        Ok(()) => Ok(reader.module),
        Err(error) => {
            Err(reader.places.get(&error.place).unwrap_or(&tokens[0]).error(error.message))
        }
    }
}

/// `cir VERSION`
fn header(cursor: &mut Cursor<'_>) -> Parsed<()> {
    if !cursor.eat("cir") {
        return Err(cursor.peek().unexpected(&format!("the line `cir {VERSION}`")));
    }
    let version = cursor.peek();
    // Version 2 only adds `unset` and orderings.
    if !(1..=VERSION).contains(&cursor.number()?) {
        let message =
            format!("this release reads versions 1 to {VERSION} of IR text, not {}", version.text);
        return Err(version.error(message));
    }
    cursor.end_line()
}

impl<'t> Reader<'t> {
    fn declaration(&mut self, cursor: &mut Cursor<'t>) -> Parsed<()> {
        if cursor.eat("kernel") {
            return self.kernel(cursor);
        }
        let linkage = cursor.eat_keyword().unwrap_or(Linkage::Internal);
        let keyword = cursor.next();
        match keyword.text {
            "data" => self.data(cursor, linkage),
            "function" => self.function(cursor, linkage),
            _ => Err(keyword.unexpected("`kernel`, `function` or `data`")),
        }
    }

    /// `data @NAME SPACE size N align N [text(STRING) | hex(DIGITS ...)] [pointer(N, @NAME, N) ...]`
    fn data(&mut self, cursor: &mut Cursor<'t>, linkage: Linkage) -> Parsed<()> {
        let label = cursor.label('@')?;
        let space = cursor.keyword()?;
        let (size, align) = cursor.extent()?;
        let initial = if cursor.eat("text") {
            cursor.enclosed(Cursor::string)?.bytes()?
        } else if cursor.eat("hex") {
            cursor.enclosed(hex_bytes)?
        } else {
            Vec::new()
        };
        let (name, relocations) = (label.name()?, Vec::new());
        let initial = initial.into();
        let data = GlobalData { name, linkage, space, size, align, initial, relocations };
        let global = self.module.globals.push(data);
        while cursor.eat("pointer") {
            self.pointers.push(cursor.enclosed(|cursor| {
                let offset = cursor.number()?;
                cursor.expect(",")?;
                let target = cursor.label('@')?;
                cursor.expect(",")?;
                Ok((global, offset, target, cursor.number()?))
            })?);
        }
        self.places.insert(Place::Global(global), label);
        self.globals.define(label, global)
    }

    /// `kernel NAME(PARAMETER, ...) = @FUNCTION [local_size(X, Y, Z)] [sub_group_size(N)]
    /// [attributes STRING]`
    fn kernel(&mut self, cursor: &mut Cursor<'t>) -> Parsed<()> {
        self.places.insert(Place::Kernel(self.module.kernels.len()), cursor.peek());
        let name = cursor.name()?;
        let params = cursor.list(kernel_param)?;
        cursor.expect("=")?;
        self.kernel_functions.push(cursor.label('@')?);
        let (mut required_local_size, keyword) = (None, cursor.peek());
        if cursor.eat("local_size") {
            let size = cursor.list(Cursor::number)?.try_into();
            required_local_size = Some(size.map_err(|_| keyword.error("it takes three sizes"))?);
        }
        let required_sub_group_size =
            cursor.eat("sub_group_size").then(|| cursor.enclosed(Cursor::number)).transpose()?;
        let attributes =
            if cursor.eat("attributes") { cursor.string()?.name()? } else { "".into() };
        // `resolve` puts the right function in.
        let function = self.module.functions.next_key();
        self.module.kernels.push(Kernel {
            name,
            function,
            params,
            required_local_size,
            required_sub_group_size,
            attributes,
        });
        Ok(())
    }

    /// `function @NAME(%NAME: TYPE, ...) [-> TYPE, ...] [INLINING] [{ BODY }]`
    fn function(&mut self, cursor: &mut Cursor<'t>, linkage: Linkage) -> Parsed<()> {
        let label = cursor.label('@')?;
        let params = cursor.list(|cursor| {
            let label = cursor.label('%')?;
            cursor.expect(":")?;
            Ok((label, cursor.keyword::<Type>()?))
        })?;
        let (labels, params) = params.into_iter().unzip();
        let results = if cursor.eat("->") { cursor.series(Cursor::keyword)? } else { Vec::new() };
        let mut function = Function::new(label.name()?, params, results);
        function.linkage = linkage;
        function.inlining = cursor.eat_keyword().unwrap_or(Inlining::Auto);
        let id = self.module.functions.push(function);
        self.places.insert(Place::Function(id, Part::Signature), label);
        if linkage != Linkage::Imported {
            let brace = cursor.peek();
            cursor.expect("{")?;
            cursor.end_line()?;
            self.bodies.push((id, labels, *cursor));
            while !cursor.eat("}") {
                let token = cursor.next();
                if token.kind == Kind::End || token.text == "{" {
                    return Err(brace.error("this brace is never closed"));
                }
            }
        }
        self.functions.define(label, id)
    }

    fn resolve(&mut self) -> Parsed<()> {
        for (kernel, &label) in self.module.kernels.iter_mut().zip(&self.kernel_functions) {
            kernel.function = self.functions.find(label, "function")?;
        }
        for &(global, offset, label, addend) in &self.pointers {
            let target = self.globals.find(label, "data")?;
            self.module.globals[global].relocations.push(Relocation { offset, target, addend });
        }
        for (id, params, cursor) in std::mem::take(&mut self.bodies) {
            self.module.functions[id] = parse_body(self, id, &params, cursor)?;
        }
        Ok(())
    }
}

fn hex_bytes(cursor: &mut Cursor<'_>) -> Parsed<Vec<u8>> {
    let mut bytes = Vec::new();
    while cursor.peek().text != ")" {
        bytes.extend(cursor.take("pairs of hexadecimal digits", |token| {
            let digits = token.text.chars().map(|digit| digit.to_digit(16));
            let digits = digits.collect::<Option<Vec<_>>>()?;
            let (pairs @ [_, ..], []) = digits.as_chunks() else { return None };
            Some(pairs.iter().map(|[high, low]| (high * 16 + low) as u8).collect::<Vec<_>>())
        })?);
    }
    Ok(bytes)
}

/// `NAME: [const] [restrict] [volatile] [signless] TYPE [as STRING]`
fn kernel_param(cursor: &mut Cursor<'_>) -> Parsed<KernelParam> {
    let name = cursor.name()?;
    cursor.expect(":")?;
    let qualifiers = Qualifiers {
        is_const: cursor.eat("const"),
        is_restrict: cursor.eat("restrict"),
        is_volatile: cursor.eat("volatile"),
        is_signless: cursor.eat("signless"),
    };
    let kind = if let Some(access) = cursor.eat_keyword() {
        if cursor.eat("pipe") {
            ParamKind::Pipe { access, packet_bytes: cursor.enclosed(Cursor::number)? }
        } else {
            ParamKind::Image(cursor.keyword()?, access)
        }
    } else if cursor.eat("queue_t") {
        ParamKind::Queue
    } else if cursor.eat("sampler_t") {
        ParamKind::Sampler
    } else if let Some(space) = cursor.eat_keyword() {
        let (pointee, stride) = data_type(cursor)?;
        cursor.expect("*")?;
        ParamKind::Pointer { space, pointee, stride }
    } else {
        match data_type(cursor)? {
            (Some((element, components)), _) => ParamKind::Value { element, components },
            (None, size) => ParamKind::Aggregate { size },
        }
    };
    let type_name = if cursor.eat("as") { cursor.string()?.name()? } else { usual_type_name(kind) };
    Ok(KernelParam { name, type_name, kind, qualifiers, content: Default::default() })
}

/// `float4` or `bytes(N)`, with its size.
fn data_type(cursor: &mut Cursor<'_>) -> Parsed<(Option<(Element, u8)>, u64)> {
    if cursor.eat("bytes") {
        return Ok((None, cursor.enclosed(Cursor::number)?));
    }
    let wanted = "a type such as `int`, `float4` or `bytes(24)`";
    let (element, components) = cursor.take(wanted, |token| vector_from_word(token.text))?;
    let size = u64::from(element.cell().bytes()) * u64::from(components).next_power_of_two();
    Ok((Some((element, components)), size))
}
