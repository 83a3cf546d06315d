//! Variables, arrays, records and pointers: declaring them, and naming their parts.

use super::Generator;
use crate::tree::{Node, Role};
use crate::types::{Class, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Value(Type),
    /// By its index in `Generator::records`.
    Record(usize),
}

/// The members of a struct: each with its path, such as `.m1[#3#]`.
pub struct Record {
    members: Vec<(String, Shape)>,
    /// The types of its initializer's values, with `@` for each in the text.
    initializer: (String, Vec<Type>),
}

/// Something that holds a value.
#[derive(Clone)]
pub struct Object {
    /// An lvalue, in which `#n#` stands for any index below `n`.
    pub path: String,
    pub shape: Shape,
    pub space: &'static str,
    pub is_writable: bool,
    /// Whether the whole group is sure to see one value. Only uniform values are stored in it.
    pub is_uniform: bool,
    /// The pointer that the path goes through, if it can be pointed elsewhere.
    pub pointer: Option<String>,
}

impl Shape {
    pub fn name(self) -> String {
        match self {
            Self::Value(ty) => ty.to_string(),
            Self::Record(index) => format!("R{index}"),
        }
    }
}

impl Object {
    pub fn new(path: &str, shape: Shape, space: &'static str) -> Self {
        Self {
            path: path.to_owned(),
            shape,
            space,
            is_writable: true,
            is_uniform: false,
            pointer: None,
        }
    }

    /// Whether a pointer to it may be kept and written through.
    pub fn can_be_pointed_at(&self) -> bool {
        self.is_writable && !self.is_uniform
    }
}

impl Generator<'_> {
    /// A struct of at most `RECORD_WORDS`, the second of which holds the first.
    pub fn define_record(&mut self) -> Node {
        let (mut text, mut members) = (String::new(), Vec::new());
        let (mut slots, mut types) = (Vec::new(), Vec::new());
        for index in 0..self.random.usize(1..=4) {
            let ty = self.some_type();
            let ty = ty.with_lanes(ty.lanes.min(4));
            if self.chance(25) {
                text += &format!("{ty} m{index}[3]; ");
                members.push((format!(".m{index}[#3#]"), Shape::Value(ty)));
                slots.push("{@, @}".to_owned());
                types.extend([ty; 2]);
            } else {
                text += &format!("{ty} m{index}; ");
                members.push((format!(".m{index}"), Shape::Value(ty)));
                slots.push("@".to_owned());
                types.push(ty);
            }
        }
        if let Some(inner) = self.records.first() {
            text += "R0 inner; ";
            members.push((".inner".to_owned(), Shape::Record(0)));
            slots.push(inner.initializer.0.clone());
            types.extend(&inner.initializer.1);
        }
        self.records
            .push(Record { members, initializer: (format!("{{{}}}", slots.join(", ")), types) });
        Node::statement(&format!("typedef struct {{ {text}}} R{};", self.records.len() - 1), [])
    }

    /// An array in constant memory.
    pub fn define_table(&mut self) -> Node {
        let (name, ty, length) = (self.name("table"), self.some_type(), self.pick(&[2, 5, 8, 16]));
        let values = (0..length).map(|_| self.literal(ty)).collect();
        let table = Object::new(&format!("{name}[#{length}#]"), Shape::Value(ty), "constant");
        self.objects.push(Object { is_writable: false, is_uniform: true, ..table });
        Node::statement(&format!("constant {ty} {name}[] = {{@}};"), [Node::list(", ", values)])
    }

    pub fn some_record(&mut self) -> Shape {
        Shape::Record(self.random.usize(..self.records.len()))
    }

    pub fn declaration(&mut self) -> Node {
        let (name, ty) = (self.name("v"), self.some_type());
        let mut object = Object::new(&name, Shape::Value(ty), "private");
        let (template, values) = match self.random.u8(..20) {
            0..=2 => {
                let length = self.pick(&[2, 3, 4, 7, 16]);
                let given = self.random.usize(1..=length.min(4));
                let values = (0..given).map(|_| self.value(ty, 1, false)).collect();
                object.path = format!("{name}[#{length}#]");
                (format!("{ty} {name}[{length}] = {{@}};"), vec![Node::list(", ", values)])
            }
            3..=4 => {
                object.shape = self.some_record();
                (format!("{} {name} = @;", object.shape.name()), vec![self.whole(object.shape)])
            }
            5 => return self.union(&name),
            6..=8 if let Some(pointer) = self.pointer(&name) => return pointer,
            choice => {
                object.is_uniform = choice < 12;
                let prefers_uniform = object.is_uniform || self.chance(20);
                (format!("{ty} {name} = @;"), vec![self.value(ty, 2, prefers_uniform)])
            }
        };
        self.objects.push(object);
        Node::statement(&template, values)
    }

    /// A value of any shape.
    pub fn whole(&mut self, shape: Shape) -> Node {
        match shape {
            Shape::Value(ty) => self.any_value(ty),
            Shape::Record(_)
                if self.chance(50)
                    && let Some(it) = self.find(|it| it.shape == shape) =>
            {
                self.lvalue(&it, false)
            }
            Shape::Record(index) => {
                let (text, types) = self.records[index].initializer.clone();
                let values: Vec<_> = types.into_iter().map(|ty| self.value(ty, 1, false)).collect();
                Node::new(Role::Fixed, &format!("(R{index}){text}"), values)
            }
        }
    }

    /// A random one of the objects in scope, and of their members, that `accepts`.
    pub fn find(&mut self, accepts: impl Fn(&Object) -> bool) -> Option<Object> {
        self.find_before(self.objects.len(), accepts)
    }

    /// As [`Self::find`], among the first `count` objects, which outlive the later ones.
    pub fn find_before(
        &mut self,
        count: usize,
        accepts: impl Fn(&Object) -> bool,
    ) -> Option<Object> {
        let found: Vec<_> = self.parts(0..count).into_iter().filter(accepts).collect();
        self.random.choice(found)
    }

    /// The path of `object`, with indices filled in.
    pub fn lvalue(&mut self, object: &Object, is_uniform: bool) -> Node {
        let part = |(index, text): (usize, &str)| match index % 2 {
            0 => Node::text(text),
            _ => self.index(text.parse().expect("a length"), is_uniform),
        };
        Node::list("", object.path.split('#').enumerate().map(part).collect())
    }

    /// Statements that mix the objects from `first` on into the hash.
    pub fn observe(&mut self, first: usize) -> Vec<Node> {
        let mut statements = Vec::new();
        for object in self.parts(first..self.objects.len()) {
            if let (Shape::Value(ty), true) = (object.shape, object.is_writable && self.chance(85))
            {
                let value = self.lvalue(&object, false);
                statements.push(Self::mix(ty, value));
            }
        }
        statements
    }

    /// A statement that mixes every bit of `value` into the hash.
    pub fn mix(ty: Type, value: Node) -> Node {
        let bits = if ty.is_float() { "as_$U(CANONICAL($T, @))" } else { "as_$U(@)" };
        let mut template = format!("{{ $U w = {bits}; ");
        for lane in 0..ty.lanes {
            let word = if ty.is_vector() { format!("w.s{lane:x}") } else { "w".to_owned() };
            let high = if ty.bits == 64 { format!(" + ({word} >> 32) * 7") } else { String::new() };
            template += &format!("h = h * 31 + {word}{high}; ");
        }
        Node::statement(&ty.fill(&(template + "}")), [value])
    }

    /// Some objects, and their members at any depth.
    fn parts(&self, range: std::ops::Range<usize>) -> Vec<Object> {
        let mut parts = self.objects[range].to_vec();
        let mut next = 0;
        while let Some(whole) = parts.get(next).cloned() {
            if let Shape::Record(index) = whole.shape {
                parts.extend(self.records[index].members.iter().map(|(path, shape)| Object {
                    path: format!("{}{path}", whole.path),
                    shape: *shape,
                    pointer: None,
                    ..whole.clone()
                }));
            }
            next += 1;
        }
        parts
    }

    /// A union through which the same 64 bits are seen as several integer types.
    fn union(&mut self, name: &str) -> Node {
        let ulong = Type { bits: 64, ..Type::UINT };
        let value = self.value(ulong, 1, false);
        for (path, class, bits) in [
            ("all", Class::Unsigned, 64),
            ("words[#2#]", Class::Signed, 32),
            ("bytes[#8#]", Class::Unsigned, 8),
        ] {
            let view = Object::new(
                &format!("{name}.{path}"),
                Shape::Value(Type { class, bits, lanes: 1 }),
                "union",
            );
            self.objects.push(view);
        }
        Node::statement(
            &format!("union {{ ulong all; int words[2]; uchar bytes[8]; }} {name} = {{@}};"),
            [value],
        )
    }

    /// A pointer, or an array of two.
    fn pointer(&mut self, name: &str) -> Option<Node> {
        // A pointer to a member of a union would break C's rule on aliasing.
        let target = self.find(|it| it.can_be_pointed_at() && it.space != "union")?;
        let count = self.objects.len();
        let addresses = [self.address_like(&target, count), self.address_like(&target, count)];
        let declarator = format!("{} {} *{name}", target.space, target.shape.name());
        let (template, pointer) = if self.chance(25) {
            (format!("{declarator}[] = {{@, @}};"), format!("{name}[#2#]"))
        } else {
            (format!("{declarator} = @;"), name.to_owned())
        };
        self.objects.push(Object {
            path: format!("(*{pointer})"),
            pointer: Some(pointer),
            ..target
        });
        Some(Node::statement(&template, addresses))
    }

    /// The address of something with the shape and space of `like`, among the first `count` objects.
    pub fn address_like(&mut self, like: &Object, count: usize) -> Node {
        let [first, second] = [(); 2].map(|()| {
            let accepts = |it: &Object| {
                it.can_be_pointed_at() && (it.shape, it.space) == (like.shape, like.space)
            };
            let target =
                self.find_before(count, accepts).expect("the first target is still in scope");
            self.lvalue(&target, false)
        });
        if self.chance(60) {
            return Node::new(Role::Fixed, "&@", [first]);
        }
        Node::new(Role::Fixed, "(@ ? &@ : &@)", [self.condition(1, false), first, second])
    }
}
