//! Statements, and what is known about the control flow around them.

use super::Generator;
use super::object::{Object, Shape};
use crate::launch::{SLOTS, TWIN_SLOTS};
use crate::tree::{Node, Role};
use crate::types::{Class, Type};

/// The chance at each depth that a statement may nest. Few work-items reach the deeper ones.
const NESTING_PERCENT: [u8; 6] = [100, 45, 30, 25, 25, 0];
/// About how many statements one place in the source may cause a work-item to run.
const MAX_COST: usize = 150;
/// What a loop is taken to multiply the cost by.
const TRIPS: usize = 4;

#[derive(Clone)]
pub struct Flow {
    /// Whether the whole group is sure to come here together, if any of it does.
    pub is_converged: bool,
    /// About how often this place is reached in one call.
    pub repeats: usize,
    /// Whether the group's atomic counter `tally` is in scope.
    pub has_tally: bool,
    depth: usize,
    /// The jumps that can be made, each with whether the whole group must make it together.
    jumps: Vec<(String, bool)>,
}

impl Flow {
    pub fn new(is_converged: bool) -> Self {
        Self { is_converged, repeats: 1, has_tally: false, depth: 0, jumps: Vec::new() }
    }

    pub fn can_afford(&self, cost: usize) -> bool {
        self.repeats * cost <= MAX_COST
    }
}

impl Generator<'_> {
    pub fn statement(&mut self) -> Node {
        self.budget = self.budget.saturating_sub(1);
        self.function.cost += self.flow.repeats;
        loop {
            let can_nest = self.chance(NESTING_PERCENT[self.flow.depth]) && self.budget > 0;
            let can_loop = can_nest && self.flow.can_afford(2 * TRIPS);
            let statement = match self.random.u8(..100) {
                0..=13 => Some(self.declaration()),
                14..=43 => self.assignment(),
                44..=46 if self.function.result.is_none() => Some(self.aliased_accesses()),
                47..=58 if can_nest => Some(self.branch()),
                59..=67 if can_loop => Some(self.counted_loop()),
                68..=70 if can_nest => Some(self.switch()),
                71..=72 if can_nest => Some(self.forward_goto()),
                73 if can_loop && self.chance(20) => Some(self.irreducible_loop()),
                74..=80 => self.jump(),
                81..=85 if self.function.has_effects => self.call_statement(),
                86..=88 if self.function.has_effects => Some(self.memory_effect()),
                89..=94 if self.flow.is_converged => Some(self.synchronization()),
                95..=96 => self.repoint(),
                97..=99 => Some(self.guarded()),
                _ => None,
            };
            if let Some(statement) = statement {
                return statement;
            }
        }
    }

    /// `return`, with a value that depends on the hash.
    pub fn exit(&mut self) -> Node {
        let Some(ty) = self.function.result else {
            return Node::text(&format!("{{ {} ^= h; return; }}", self.slot("out", "gid", "0")));
        };
        let hash = Node::text(if ty.is_float() { "(h % 251)" } else { "h" });
        let operands = [self.value(ty, 1, false), self.convert(hash, Type::UINT, ty)];
        Node::new(
            Role::Fixed,
            if ty.is_float() { "return @ + @;" } else { "return @ ^ @;" },
            operands,
        )
    }

    /// The statements between a pair of braces.
    fn block(&mut self) -> Node {
        let outer = self.objects.len();
        self.flow.depth += 1;
        let count = self.random.usize(1..=5).min(self.budget.max(1));
        let mut statements: Vec<_> = (0..count).map(|_| self.statement()).collect();
        statements.extend(self.observe(outer));
        self.flow.depth -= 1;
        self.objects.truncate(outer);
        Node::list("", statements)
    }

    /// Writes a construct, which `write` is told whether to steer by uniform values alone.
    fn construct(&mut self, write: impl FnOnce(&mut Self, bool) -> Node) -> Node {
        let outer = (self.flow.clone(), self.objects.len());
        let is_uniform = self.chance(if self.flow.is_converged { 55 } else { 30 });
        self.flow.is_converged &= is_uniform && self.chance(85);
        let statement = write(self, is_uniform);
        self.flow = outer.0;
        self.objects.truncate(outer.1);
        statement
    }

    fn allow_jump(&mut self, jump: &str) {
        self.flow.jumps.retain(|(known, _)| known != jump);
        self.flow.jumps.push((jump.to_owned(), self.flow.is_converged));
    }

    fn assignment(&mut self) -> Option<Node> {
        let is_converged = self.flow.is_converged;
        let target = self.find(|it| it.is_writable && (is_converged || !it.is_uniform))?;
        let lvalue = self.lvalue(&target, target.is_uniform);
        let Shape::Value(mut ty) = target.shape else {
            return Some(Node::statement("@ = @;", [lvalue, self.whole(target.shape)]));
        };
        let mut swizzle = String::new();
        if ty.is_vector() && self.chance(40) {
            let mut lanes: Vec<_> = (0..ty.lanes).map(|lane| format!("{lane:x}")).collect();
            self.random.shuffle(&mut lanes);
            ty = ty.with_lanes(self.random.usize(1..=ty.lanes.min(4)));
            swizzle = format!(".s{}", lanes[..ty.lanes].concat());
        }
        let operator = match ty.class {
            _ if self.chance(45) => "=",
            Class::Float => self.pick(&["+=", "-=", "*="]),
            Class::Unsigned if ty.bits >= 32 => self.pick(&["+=", "+=", "-=", "*=", "^=", "<<="]),
            _ => self.pick(&["^=", "^=", "|=", ">>="]),
        };
        // Overwriting the hash would hide all that came before.
        let operator = if target.path == "h" { "+=" } else { operator };
        let value = if target.is_uniform { self.value(ty, 2, true) } else { self.any_value(ty) };
        Some(Node::statement(&format!("@{swizzle} {operator} @;"), [lvalue, value]))
    }

    fn branch(&mut self) -> Node {
        self.construct(|this, is_uniform| {
            let mut parts = vec![this.condition(1, is_uniform), this.block()];
            if this.chance(50) {
                return Node::statement("if (@) {\n@}", parts);
            }
            parts.push(this.block());
            Node::statement("if (@) {\n@} else {\n@}", parts)
        })
    }

    fn counted_loop(&mut self) -> Node {
        self.construct(|this, is_uniform| {
            let limit = match this.random.u8(..4) {
                0 => Node::text(&this.random.usize(1..=6).to_string()),
                1 if is_uniform => Node::text("b"),
                _ => {
                    // Many values are zero, and a loop should seldom be skipped.
                    Node::new(
                        Role::Fixed,
                        "(int)((@ + 3) % 6)",
                        [this.value(Type::UINT, 1, is_uniform)],
                    )
                }
            };
            let template = this.pick(&[
                "for (int # = 0, #n = @; # < #n; #++) {\n@}",
                "for (int # = 0; # < @; #++) {\n@}",
                "for (int # = @; # > 0; #--) {\n@}",
                "for (int # = @; # < 9; # += 3) {\n@}",
                "for (int # = 0; #++ < @;) {\n@}",
                "{\nint # = 0, #n = @;\ndo {\n@} while (++# < #n);\n}",
                "{\nint # = @;\nwhile (#-- > 0) {\n@}\n}",
            ]);
            let name = this.name("i");
            let counter = Object::new(&name, Shape::Value(Type::INT), "counter");
            this.objects.push(Object { is_writable: false, is_uniform, ..counter });
            this.flow.repeats *= TRIPS;
            this.allow_jump("break;");
            this.allow_jump("continue;");
            Node::statement(&template.replace('#', &name), [limit, this.block()])
        })
    }

    fn switch(&mut self) -> Node {
        self.construct(|this, is_uniform| {
            let scale = this.pick(&[1, 1, 1000]);
            let selector = this.value(Type::UINT, 1, is_uniform);
            let mut labels: Vec<_> =
                (0..6).map(|value| format!("case {}", value * scale)).collect();
            labels.push("default".to_owned());
            this.random.shuffle(&mut labels);
            labels.truncate(this.random.usize(2..=4));
            this.allow_jump("break;");
            let case = |label| {
                let end = this.pick(&["", " break;", " break;"]);
                Node::statement(&format!("{label}: {{\n@}}{end}"), [this.block()])
            };
            let cases = Node::list("", labels.into_iter().map(case).collect());
            Node::statement(&format!("switch (@ % 6 * {scale}) {{\n@}}"), [selector, cases])
        })
    }

    fn forward_goto(&mut self) -> Node {
        self.construct(|this, is_uniform| {
            let label = this.name("skip");
            this.allow_jump(&format!("goto {label};"));
            let parts = [this.block(), this.condition(1, is_uniform), this.block()];
            Node::statement(&format!("{{\n@if (@) goto {label};\n@}}\n{label}:;"), parts)
        })
    }

    /// A loop with two entries.
    fn irreducible_loop(&mut self) -> Node {
        self.construct(|this, is_uniform| {
            this.flow.repeats *= TRIPS;
            let template = "{\nint # = 0;\nif (@) goto #b;\n#a: {\n@}\n#b: {\n@}\nif (++# < 4 && @) goto #a;\n}";
            let parts = [this.condition(1, is_uniform), this.block(), this.block(), this.condition(1, is_uniform)];
            Node::statement(&template.replace('#', &this.name("n")), parts)
        })
    }

    fn jump(&mut self) -> Option<Node> {
        let (jump, is_collective) = match self.random.choice(self.flow.jumps.clone()) {
            Some((jump, is_collective)) if self.chance(85) => (Node::text(&jump), is_collective),
            // A kernel that returns early hashes little, so it seldom does.
            _ if self.function.result.is_some() || self.chance(15) => {
                (self.exit(), self.function.has_barriers)
            }
            _ => return None,
        };
        if is_collective && !self.flow.is_converged {
            return None;
        }
        let is_uniform = is_collective || self.chance(25);
        let conditions = [(); 2].map(|()| self.condition(1, is_uniform));
        let template = if self.function.result.is_none() && self.flow.jumps.is_empty() {
            "@ && @"
        } else {
            "@"
        };
        Some(Node::statement("if (@) @", [Node::new(Role::Fixed, template, conditions), jump]))
    }

    fn call_statement(&mut self) -> Option<Node> {
        let (call, ty) = self.call(true)?;
        Some(Self::mix(ty, call))
    }

    /// An atomic, or a wide or narrow store.
    fn memory_effect(&mut self) -> Node {
        match self.random.u8(..6) {
            0..=1 if !self.launches[0].is_planar => {
                let lanes = self.pick(&[2, 3, 4, 8]);
                let parts = [
                    self.any_value(Type::UINT.with_lanes(lanes)),
                    self.index(SLOTS - lanes + 1, false),
                ];
                Node::statement(&format!("vstore{lanes}(@, 0, out + gid * {SLOTS} + @);"), parts)
            }
            2 => {
                let parts =
                    [self.index(SLOTS, false), self.index(4, false), self.any_value(Type::UINT)];
                Node::statement(
                    &format!("((global uchar *)&{})[@] ^= @;", self.slot("out", "gid", "@")),
                    parts,
                )
            }
            3 if self.flow.has_tally => {
                Node::statement("atomic_add(&tally, @);", [self.any_value(Type::UINT)])
            }
            _ => {
                let (counter, operation) = self.counter();
                let index = if operation == "add" {
                    self.index(4, false)
                } else {
                    Node::text(&counter.to_string())
                };
                Node::statement(
                    &format!("atomic_{operation}(&counters[@], @);"),
                    [index, self.any_value(Type::UINT)],
                )
            }
        }
    }

    /// Accesses of two words that are one and the same in a launch whose buffers overlap.
    fn aliased_accesses(&mut self) -> Node {
        let slot = self.random.usize(..TWIN_SLOTS);
        let mut words = [("twin", slot), ("out", slot + self.overlap().unwrap_or(0))]
            .map(|(buffer, slot)| self.slot(buffer, "gid", &slot.to_string()));
        self.random.shuffle(&mut words);
        let template = self.pick(&[
            "{ h += $1; $2 += @; h = h * 3 + $1; }",
            "{ $1 += h; $2 ^= @; h += $1; }",
            "for (int n = 0; n < b; n++) $1 += $2 ^ @;",
        ]);
        let template = template.replace("$1", &words[0]).replace("$2", &words[1]);
        Node::statement(&template, [self.value(Type::UINT, 1, false)])
    }

    /// A barrier, or a read of what another work-item owns between two.
    fn synchronization(&mut self) -> Node {
        const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
        let source = match self.random.u8(..4) {
            0 => return Node::statement(BARRIER, []),
            1 => self.slot("out", "(gid - lid + @)", "1"),
            _ => "tile[@]".to_owned(),
        };
        let size = self.group_size();
        let other = match self.random.u8(..3) {
            0 => Node::text(&format!("(lid + 1) % {size}")),
            1 => Node::text(&format!("{size} - 1 - lid")),
            _ => self.index(*self.group_sizes().start(), false),
        };
        Node::statement(&format!("{BARRIER}\nh += {source};\n{BARRIER}"), [other])
    }

    /// Points a pointer at something else that outlives it.
    fn repoint(&mut self) -> Option<Node> {
        let pointers = self.objects.iter().enumerate().filter(|(_, it)| it.pointer.is_some());
        let (count, object) = self.random.choice(pointers.collect::<Vec<_>>())?;
        let object = Object { path: object.pointer.clone()?, ..object.clone() };
        Some(Node::statement(
            "@ = @;",
            [self.lvalue(&object, false), self.address_like(&object, count)],
        ))
    }

    /// Something that would trap or stray in the work-items that skip it.
    fn guarded(&mut self) -> Node {
        let template = self.pick(&[
            "{ uint d = @ % 4; if (d) h += @ / d; }",
            "{ int d = (int)(@ % 5) - 2; h += d > 0 ? (int)@ % d : 1; }",
            "{ uint n = @; if (n < 300) h ^= in[n] + @; }",
            "{ global const uint *q = @ & 1 ? in + gid : 0; h += q && *q > @; }",
            "{ uint n = @, m = n & 1 ? n++ : --n; h += (n > @ || (m *= 3) > n) + m; }",
        ]);
        Node::statement(template, [(); 2].map(|()| self.value(Type::UINT, 1, false)))
    }
}
