//! SPIR-V modules as the input of a build.

use cranecl_ir::Module;
use cranecl_spirv::Binary;
pub use cranecl_spirv::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, MINOR_VERSIONS};

use crate::process::shielded;
use crate::{Error, Language, Log, Options, Source, limits};

/// The `SpecId` of each of a module's specialization constants, and the bytes of its value.
pub fn specialization_constants(module: &[u8]) -> Result<Vec<(u32, usize)>, Error> {
    shielded(|| Binary::new(module)?.specialization_constants())?
        .map_err(|error| Error::Compile(Log::error(error)))
}

/// The bits of a specialization constant's value, which has at most 8 bytes.
pub fn bits(value: &[u8]) -> u64 {
    value.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// Sets one specialization constant of a module.
pub fn specialize(mut source: Source, id: u32, value: &[u8]) -> Result<Source, Error> {
    let size =
        specialization_constants(&source.text)?.into_iter().find(|it| it.0 == id).map(|it| it.1);
    let problem = match (size, &mut source.language) {
        (Some(size), Language::SpirV(constants)) if size == value.len() => {
            constants.push((id, bits(value)));
            return Ok(source);
        }
        (Some(size), _) => {
            format!("the specialization constant {id} takes {size} bytes, not {}", value.len())
        }
        (None, _) => format!("the module has no specialization constant {id}"),
    };
    Err(Error::Options(problem))
}

pub(crate) fn translate(
    source: &Source,
    constants: &[(u32, u64)],
    options: &Options,
) -> Result<Module, Error> {
    let settings = cranecl_spirv::Options {
        library: cranecl_stdlib::Options {
            version: cranecl_stdlib::LATEST_VERSION,
            ..options.library()
        },
        constants: constants.into(),
        is_linked_later: options.is_linked_later,
        debug: options.debug,
        most_data: limits::PROGRAM_MEMORY.min(source.caps.memory.unwrap_or(u64::MAX)),
    };
    let module = shielded(|| Binary::new(&source.text)?.translate(&settings))?;
    let module =
        module.map_err(|error| Error::Compile(Log::error(format!("{}: {error}", source.name))))?;
    Ok(Module { reassociates: options.unsafe_math, ..module })
}
