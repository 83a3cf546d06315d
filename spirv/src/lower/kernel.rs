//! Entry points: their parameters and execution modes.

use cranecl_ir::{Element, Kernel, KernelParam, ParamKind, Qualifiers, SUB_GROUP_SIZES, Space};
use rspirv::spirv::{ExecutionMode, Op};

use super::Unit;
use super::call::{Convention, Param, Passing};
use super::types::{Kind, signed};
use crate::binary::{Id, Instruction, string};
use crate::decorations::Marks;
use crate::error::{Result, refuse, require};

impl Unit<'_> {
    pub(super) fn add_kernel(&mut self, entry: &Instruction<'_>) -> Result {
        let (function, name) = (entry.word(1)?, string(entry.rest(2)));
        // Clang lists the function of an enqueued block, which no host can launch.
        if name.starts_with("__") && name.contains("_block_invoke") {
            return Ok(());
        }
        let signature = self.function(self.forwarded(function)?, Convention::Launch)?;
        let describe = |(index, it): (usize, &Param<'_>)| {
            self.kernel_param(index, it).map_err(|error| error.at(it.declaration.place))
        };
        let params = signature.params.iter().enumerate().map(describe).collect::<Result<_>>()?;
        let mut kernel = Kernel::new(name, signature.id, params);
        require!(!kernel.is_hidden(), "a kernel's name cannot start with `^`");
        require!(
            self.module.functions[signature.id].results.is_empty(),
            "a kernel cannot have a result"
        );
        for mode in self.declarations.modes.get(&function).into_iter().flatten() {
            self.spend(1)?;
            self.apply_mode(mode, &mut kernel).map_err(|error| error.at(mode.place))?;
        }
        self.module.kernels.push(kernel);
        Ok(())
    }

    /// The function to which an entry point passes all of its parameters, as `llvm-spirv` writes
    /// them, or else the entry point itself. Starting there saves a copy of each struct argument.
    fn forwarded(&self, entry: Id) -> Result<Id> {
        let (function, params) = self.declarations.function(entry)?;
        let body = self.declarations.body(function).filter_map(Result::ok);
        let mut body = body.filter(|it| {
            !matches!(it.op, Op::FunctionParameter | Op::Label | Op::Line | Op::NoLine)
        });
        if let [Some(call), Some(last), None] = [(); 3].map(|()| body.next())
            && (call.op, last.op) == (Op::FunctionCall, Op::Return)
            && let Ok((callee, own)) = call.word(0).and_then(|id| self.declarations.function(id))
            && params.iter().map(|it| it.id).eq(call.rest(1).iter().copied())
            && params.iter().map(|it| it.ty).eq(own.iter().map(|it| it.ty))
            && callee.ty == function.ty
            && self.declarations.body(callee).nth(own.len()).is_some()
        {
            return Ok(callee.id);
        }
        Ok(entry)
    }

    fn kernel_param(&mut self, index: usize, param: &Param<'_>) -> Result<KernelParam> {
        let (id, ty) = (param.declaration.id, &param.ty);
        let mut type_name = ty.to_string();
        let kind = match (&param.passing, &ty.kind) {
            (Passing::Argument(whole), _) => {
                type_name = whole.to_string();
                ParamKind::Aggregate { size: whole.size }
            }
            (_, &Kind::Number(element, components @ (1..=4 | 8 | 16))) => {
                ParamKind::Value { element: signed(element), components }
            }
            (_, &Kind::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _)) => {
                let (_, target) = self.pointee(ty)?;
                type_name = format!("{target}*");
                let pointee = match target.kind {
                    // A pointer to bytes also stands for `void *`, and for one whose type was lost.
                    Kind::Number(Element::Uchar, 1) => None,
                    Kind::Number(element, components @ (1..=4 | 8 | 16)) => {
                        Some((signed(element), components))
                    }
                    _ => None,
                };
                ParamKind::Pointer { space, pointee, stride: target.size.max(1) }
            }
            (_, &Kind::Image(shape, access)) => ParamKind::Image(shape, access),
            (_, Kind::Sampler) => ParamKind::Sampler,
            (_, &Kind::Pipe(access)) => ParamKind::Pipe { access, packet_bytes: 1 },
            (_, Kind::Queue) => ParamKind::Queue,
            _ => refuse!("a kernel cannot take this {ty}"),
        };
        let marks = self.declarations.decorations(id).marks;
        let qualifiers = Qualifiers {
            is_const: marks.contains(Marks::CONSTANT),
            is_restrict: marks.contains(Marks::RESTRICT),
            is_volatile: marks.contains(Marks::VOLATILE),
            is_signless: true,
        };
        let name = self.declarations.name(id).unwrap_or_else(|| index.to_string());
        Ok(KernelParam { qualifiers, ..KernelParam::new(name, type_name, kind) })
    }

    fn apply_mode(&mut self, it: &Instruction<'_>, kernel: &mut Kernel) -> Result {
        use ExecutionMode::*;
        let mode = it.choice(1, ExecutionMode::from_u32)?;
        let mut number = |index| match it.op {
            Op::ExecutionModeId => self.integer(it.word(index)?),
            _ => it.word(index).map(u64::from),
        };
        let attribute = match mode {
            LocalSize | LocalSizeId => {
                let size @ [x, y, z] = [number(2)?, number(3)?, number(4)?];
                require!(!size.contains(&0), "a required local size cannot be 0");
                kernel.required_local_size = Some(size);
                format!("reqd_work_group_size({x},{y},{z})")
            }
            LocalSizeHint | LocalSizeHintId => {
                format!("work_group_size_hint({},{},{})", number(2)?, number(3)?, number(4)?)
            }
            SubgroupSize => {
                let size = number(2)?;
                kernel.required_sub_group_size =
                    SUB_GROUP_SIZES.into_iter().find(|&it| u64::from(it) == size);
                require!(
                    kernel.required_sub_group_size.is_some(),
                    "a sub-group has one of the sizes {SUB_GROUP_SIZES:?}, not {size}"
                );
                format!("intel_reqd_sub_group_size({size})")
            }
            // These allow or ask for what happens anyway.
            VecTypeHint
            | ContractionOff
            | DenormPreserve
            | SignedZeroInfNanPreserve
            | RoundingModeRTE
            | MaxWorkgroupSizeINTEL
            | MaxWorkDimINTEL
            | NoGlobalOffsetINTEL => return Ok(()),
            _ => refuse!("the execution mode {mode:?} is not supported"),
        };
        kernel.attributes += if kernel.attributes.is_empty() { "" } else { " " };
        kernel.attributes += &attribute;
        Ok(())
    }
}
