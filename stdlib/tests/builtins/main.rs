//! Runs every overload in the interpreter, against models that share no code with the templates.

mod atomics;
mod conversions;
mod floats;
mod folding;
mod geometric;
mod harness;
mod images;
mod integers;
mod memory;
mod mipmaps;
mod numbers;
mod pipes;
mod printf;
mod selection;
mod sub_groups;
mod table;
