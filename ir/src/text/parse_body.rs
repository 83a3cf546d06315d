//! Reads one function's body.
//!
//! An operand may name a value that comes later, and a bare number takes its type from its place.
//! So instructions are first built over stand-ins, which index `operands`, and then completed.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use super::keywords::{Keyword, query_from_word};
use super::lexer::{Cursor, Kind, Parsed, Token};
use super::literal::parse_literal;
use super::parse::{Names, Reader};
use crate::verifier::{Part, Place, operand_type};
use crate::{
    Access, Block, Function, FunctionId, HostCallData, Op, Ordering, Position, SlotData,
    SubGroupOp, Terminator, Type, Value, ValueData,
};

pub(super) fn parse_body<'t>(
    reader: &mut Reader<'t>,
    id: FunctionId,
    params: &[Token<'t>],
    cursor: Cursor<'t>,
) -> Parsed<Function> {
    let function = reader.module.functions[id].clone();
    let mut body = Body {
        reader,
        id,
        function,
        cursor,
        values: Names::default(),
        blocks: Names::default(),
        operands: PrimaryMap::new(),
    };
    for (index, &label) in params.iter().enumerate() {
        body.values.define(label, body.function.param(index))?;
    }
    while body.cursor.eat("slot") {
        body.slot()?;
    }
    let labels = body.declare_blocks()?;
    for block in body.function.blocks.keys() {
        body.block(block)?;
    }
    body.cursor.take("a block's label or `}`", |token| (token.text == "}").then_some(()))?;
    body.complete()?;
    body.refuse_unreachable(&labels)?;
    Ok(body.function)
}

struct Body<'r, 't> {
    reader: &'r mut Reader<'t>,
    id: FunctionId,
    function: Function,
    cursor: Cursor<'t>,
    /// Parameters, slots and instructions.
    values: Names<'t, Value>,
    blocks: Names<'t, Block>,
    /// Each operand's token, and the type that it states.
    operands: PrimaryMap<Value, (Token<'t>, Option<Type>)>,
}

impl<'t> Body<'_, 't> {
    /// `slot $NAME size N align N`
    fn slot(&mut self) -> Parsed<()> {
        let label = self.cursor.label('$')?;
        let (size, align) = self.cursor.extent()?;
        let slot = self.function.slots.push(SlotData { name: label.name()?, size, align });
        self.blame(Part::Slot(slot), label);
        self.values.define(label, self.function.leaf(Op::Slot(slot), Type::Ptr))?;
        self.cursor.end_line()
    }

    /// Looks ahead for the lines that start `NAME:`.
    fn declare_blocks(&mut self) -> Parsed<Vec<Token<'t>>> {
        let length = self.cursor.0.iter().position(|token| token.text == "}").unwrap_or(0);
        let lines = self.cursor.0[..length].split(|token| token.kind == Kind::Newline);
        let labels: Vec<_> = lines.filter(|line| starts_block(line)).map(|line| line[0]).collect();
        for (index, &label) in labels.iter().enumerate() {
            let block = if index == 0 { Function::ENTRY } else { self.function.add_block() };
            self.blocks.define(label, block)?;
        }
        Ok(labels)
    }

    /// `NAME: [cold] [unroll N]`, instructions, and a terminator.
    fn block(&mut self, block: Block) -> Parsed<()> {
        if !starts_block(self.cursor.0) {
            return Err(self.cursor.peek().unexpected("a block's label, such as `entry:`"));
        }
        self.cursor.next();
        self.cursor.expect(":")?;
        self.function.blocks[block].cold = self.cursor.eat("cold");
        if self.cursor.eat("unroll") {
            self.function.blocks[block].unroll = Some(self.cursor.number()?);
        }
        self.cursor.end_line()?;
        loop {
            let first = self.cursor.peek();
            if first.text == "}" || starts_block(self.cursor.0) {
                return Err(first.unexpected("`jump`, `branch` or `return` to end the block"));
            }
            if let Some(terminator) = self.terminator()? {
                self.function.blocks[block].terminator = terminator;
                self.function.blocks[block].position = self.end_line(first)?;
                self.blame(Part::Terminator(block), first);
                return Ok(());
            }
            let value = self.instruction()?;
            self.function.blocks[block].values.push(value);
            self.blame(Part::Instruction(value), first);
        }
    }

    fn terminator(&mut self) -> Parsed<Option<Terminator>> {
        Ok(Some(if self.cursor.eat("jump") {
            Terminator::Jump(self.target()?)
        } else if self.cursor.eat("branch") {
            let condition = self.operand()?;
            self.cursor.expect(",")?;
            let taken = self.target()?;
            self.cursor.expect(",")?;
            Terminator::Branch(condition, taken, self.target()?)
        } else if !self.cursor.eat("return") {
            return Ok(None);
        } else if self.cursor.peek().kind == Kind::Newline || self.cursor.peek().text == "at" {
            Terminator::Return(Vec::new())
        } else {
            Terminator::Return(self.cursor.series(|cursor| operand(cursor, &mut self.operands))?)
        }))
    }

    /// `[%NAME[: TYPE] =] OPERATION`
    fn instruction(&mut self) -> Parsed<Value> {
        let first = self.cursor.peek();
        let mut ty = Type::Void;
        if first.text.starts_with('%') {
            self.cursor.next();
            if self.cursor.eat(":") {
                if self.cursor.peek().text.contains('x') {
                    return Err(self.cursor.peek().error(NO_PACKETS));
                }
                ty = self.cursor.keyword()?;
            }
            self.cursor.expect("=")?;
            self.values.define(first, self.function.values.next_key())?;
        }
        let op = self.operation(ty)?;
        let gives_nothing = matches!(
            op,
            Op::Store(..)
                | Op::Fence
                | Op::Barrier
                | Op::SubGroup(SubGroupOp::Barrier, _)
                | Op::Call(..)
                | Op::Host(..)
        );
        if ty == Type::Void && !gives_nothing {
            return Err(first.error("this gives a value, so it must start `%name: type =`"));
        }
        let flag = |cursor: &mut Cursor<'t>| {
            cursor.take("a flag of an ordering", |it| Ordering::from_name(&it.text.to_uppercase()))
        };
        let flags = self.cursor.eat("ordering").then(|| self.cursor.list(flag)).transpose()?;
        let (stated_ordering, position) = (flags.map(Ordering::from_iter), self.end_line(first)?);
        Ok(self.function.values.push(ValueData { op, ty, lanes: 1, position, stated_ordering }))
    }

    fn operation(&mut self, ty: Type) -> Parsed<Op> {
        if let Some(op) = self.cursor.eat_keyword() {
            return Ok(Op::Unary(op, self.operand()?));
        } else if let Some(op) = self.cursor.eat_keyword() {
            return Ok(Op::Binary(op, self.operand()?, self.another()?));
        } else if let Some(condition) = self.cursor.eat_keyword() {
            return Ok(Op::Compare(condition, self.operand()?, self.another()?));
        } else if let Some(op) = self.cursor.eat_keyword() {
            return Ok(Op::Convert(op, self.operand()?));
        }
        let word = self.cursor.next();
        Ok(match word.text {
            "fma" => Op::Fma(self.operand()?, self.another()?, self.another()?),
            "select" => Op::Select(self.operand()?, self.another()?, self.another()?),
            "ptr_add" => Op::PtrAdd(self.operand()?, self.another()?),
            "phi" => Op::Phi(self.cursor.list(|cursor| {
                let from = target(cursor, &self.blocks)?;
                cursor.expect(":")?;
                Ok((from, operand(cursor, &mut self.operands)?))
            })?),
            "load" => Op::Load(self.access()?, self.operand()?),
            "store" => Op::Store(self.access()?, self.operand()?, self.another()?),
            "atomic" => {
                Op::Atomic(self.cursor.keyword()?, self.access()?, self.operand()?, self.another()?)
            }
            "compare_exchange" => Op::CompareExchange(
                self.access()?,
                self.operand()?,
                self.another()?,
                self.another()?,
            ),
            "fence" => Op::Fence,
            "barrier" => Op::Barrier,
            "sub_group" => self.sub_group_operation()?,
            "call" => {
                let callee = self.reader.functions.find(self.cursor.label('@')?, "function")?;
                Op::Call(callee, self.arguments()?)
            }
            "result" => {
                let call = self.operand()?;
                self.cursor.expect(",")?;
                Op::Result(call, self.cursor.number()?)
            }
            "host" => {
                let key = (self.cursor.name()?, self.cursor.string()?.bytes()?, ty);
                let Reader { host_calls, module, .. } = self.reader;
                let call = *host_calls.entry(key).or_insert_with_key(|key| {
                    let (name, text, result) = key.clone();
                    module.host_calls.push(HostCallData { name, text, result })
                });
                Op::Host(call, self.arguments()?)
            }
            "packet" => return Err(word.error(NO_PACKETS)),
            _ => return Err(word.unexpected("an operation")),
        })
    }

    fn sub_group_operation(&mut self) -> Parsed<Op> {
        let word = self.cursor.next();
        let op = match word.text {
            "barrier" => SubGroupOp::Barrier,
            "ballot" => SubGroupOp::Ballot,
            "shuffle" => SubGroupOp::Shuffle,
            "reduce" => SubGroupOp::Reduce {
                cluster: self.cursor.enclosed(Cursor::number)?,
                op: self.cursor.keyword()?,
            },
            "scan" | "exclusive_scan" => {
                SubGroupOp::Scan { op: self.cursor.keyword()?, is_exclusive: word.text != "scan" }
            }
            _ => return Err(word.unexpected("a sub-group operation")),
        };
        let operand = |index| if index == 0 { self.operand() } else { self.another() };
        Ok(Op::SubGroup(op, (0..op.operand_count()).map(operand).collect::<Parsed<_>>()?))
    }

    /// `[volatile] SPACE CELL`
    fn access(&mut self) -> Parsed<Access> {
        let volatile = self.cursor.eat("volatile");
        Ok(Access { volatile, space: self.cursor.keyword()?, cell: self.cursor.keyword()? })
    }

    /// `[at [FILE:]LINE:COLUMN]` and the end of the line that starts with `first`.
    fn end_line(&mut self, first: Token<'_>) -> Parsed<Position> {
        let mut position = Position::default();
        if self.cursor.eat("at") {
            if self.cursor.0.get(3).is_some_and(|token| token.text == ":") {
                position.file = self.cursor.number()?;
                self.cursor.expect(":")?;
            }
            position.line = self.cursor.number()?;
            self.cursor.expect(":")?;
            position.column = self.cursor.number()?;
        } else if self.reader.is_own_source {
            (position.line, position.column) = (first.line, first.column.try_into().unwrap_or(1));
        }
        self.cursor.end_line()?;
        Ok(position)
    }

    fn target(&mut self) -> Parsed<Block> {
        target(&mut self.cursor, &self.blocks)
    }

    fn operand(&mut self) -> Parsed<Value> {
        operand(&mut self.cursor, &mut self.operands)
    }

    fn another(&mut self) -> Parsed<Value> {
        self.cursor.expect(",")?;
        self.operand()
    }

    fn arguments(&mut self) -> Parsed<Vec<Value>> {
        self.cursor.list(|cursor| operand(cursor, &mut self.operands))
    }

    fn blame(&mut self, part: Part, token: Token<'t>) {
        self.reader.places.insert(Place::Function(self.id, part), token);
    }

    /// Replaces the stand-ins with the values that they stand for.
    fn complete(&mut self) -> Parsed<()> {
        let mut resolved = SecondaryMap::<Value, Option<Value>>::new();
        for block in self.function.blocks.keys() {
            for value in self.function.blocks[block].values.clone() {
                let ValueData { mut op, ty, .. } = self.function.values[value].clone();
                let mut stand_ins = Vec::new();
                op.for_each_operand(|stand_in| stand_ins.push(stand_in));
                for (index, &stand_in) in stand_ins.iter().enumerate() {
                    let implied = match op {
                        Op::Compare(..) => {
                            let other = self.resolve(stand_ins[1 - index], None).ok();
                            other.map(|other| self.function.ty(other))
                        }
                        _ => operand_type(&self.reader.module, &op, ty, index),
                    };
                    resolved[stand_in] = Some(self.resolve(stand_in, implied)?);
                }
                op.map_operands(|stand_in| resolved[stand_in].unwrap_or(stand_in));
                self.function.values[value].op = op;
            }
            let mut terminator = self.function.blocks[block].terminator.clone();
            for (index, &stand_in) in terminator.operands().iter().enumerate() {
                let implied = match terminator {
                    Terminator::Return(_) => self.function.results.get(index).copied(),
                    _ => Some(Type::Bool),
                };
                resolved[stand_in] = Some(self.resolve(stand_in, implied)?);
            }
            terminator.map_operands(|stand_in| resolved[stand_in].unwrap_or(stand_in));
            self.function.blocks[block].terminator = terminator;
        }
        Ok(())
    }

    fn resolve(&mut self, stand_in: Value, implied: Option<Type>) -> Parsed<Value> {
        let (token, stated) = self.operands[stand_in];
        let word = token.text;
        if word.starts_with('@') {
            let global = self.reader.globals.find(token, "data")?;
            return Ok(self.function.leaf(Op::Global(global), Type::Ptr));
        } else if token.kind == Kind::Label {
            return self.values.find(token, "value");
        } else if let Some(query) = query_from_word(word) {
            return Ok(self.function.leaf(Op::Query(query), Type::I64));
        }
        let ty = match word {
            "true" | "false" => Type::Bool,
            "null" => Type::Ptr,
            _ if parse_literal(word, Type::F64).is_none() => {
                return Err(token.unexpected("an operand"));
            }
            _ => stated.or(implied).ok_or_else(|| {
                token.error(format!("nothing gives this number a type: write, say, `{word}:i32`"))
            })?,
        };
        let bits = parse_literal(word, ty).ok_or_else(|| {
            token.error(format!("`{word}` is not a value of type {}", ty.keyword()))
        })?;
        Ok(self.function.constant(ty, bits))
    }

    /// The verifier ignores such blocks, and they would vanish when the function is printed.
    fn refuse_unreachable(&self, labels: &[Token<'_>]) -> Parsed<()> {
        let cfg = crate::analysis::Cfg::new(&self.function);
        match self.function.blocks.keys().find(|&block| !cfg.is_reachable(block)) {
            Some(block) => Err(labels[block.index()].error("no path leads to this block")),
            None => Ok(()),
        }
    }
}

const NO_PACKETS: &str = "vectorized IR can be printed, but not read back";

fn starts_block(tokens: &[Token<'_>]) -> bool {
    matches!(tokens, [name, colon, ..] if name.kind == Kind::Word && colon.text == ":")
}

fn target<'t>(cursor: &mut Cursor<'t>, blocks: &Names<'t, Block>) -> Parsed<Block> {
    blocks.find(cursor.of_kind(Kind::Word, "a block's name")?, "block")
}

/// `LABEL`, `QUERY` or `CONSTANT[:TYPE]`
fn operand<'t>(
    cursor: &mut Cursor<'t>,
    operands: &mut PrimaryMap<Value, (Token<'t>, Option<Type>)>,
) -> Parsed<Value> {
    let is_operand = |token: &Token<'_>| matches!(token.kind, Kind::Word | Kind::Label);
    let token = cursor.take("an operand", |token| Some(token).filter(is_operand))?;
    let is_typed = token.kind == Kind::Word && cursor.eat(":");
    Ok(operands.push((token, is_typed.then(|| cursor.keyword()).transpose()?)))
}
