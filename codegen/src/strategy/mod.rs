//! How to run a kernel, as a value that can be listed, printed, forced and timed.
//!
//! `list` gives the legal strategies of a prepared kernel, each with a guess from `cost`. Everything
//! after that only obeys.

mod advice;
mod cost;
mod estimate;
mod list;

use std::fmt;
use std::str::FromStr;

pub(crate) use advice::advice;
pub(crate) use list::{list, stacking_axis};

/// What the lanes of a packet hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    /// Work-items that are neighbours along x.
    X,
    /// Work-items that are neighbours along y. Code generation is given a transposed kernel.
    Y,
    /// The work-items with one local id in neighbouring groups. Code generation is given a bundled
    /// kernel.
    Groups,
    /// Successive iterations of one work-item's loops.
    Loop,
    /// The components of one work-item's vectors.
    Components,
    /// Nothing: the code is scalar.
    Scalar,
}

const NAMES: [(Lanes, &str); 6] = [
    (Lanes::X, "x"),
    (Lanes::Y, "y"),
    (Lanes::Groups, "groups"),
    (Lanes::Loop, "loop"),
    (Lanes::Components, "components"),
    (Lanes::Scalar, "scalar"),
];

impl Lanes {
    /// Whether each lane is a work-item. Otherwise one work-item runs at a time.
    pub fn are_items(self) -> bool {
        matches!(self, Self::X | Self::Y | Self::Groups)
    }
}

/// One way to run a kernel. All of a kernel's strategies give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Strategy {
    /// What fills the lanes.
    pub lanes: Lanes,
    /// The lanes in a packet.
    pub width: u8,
    /// The size of a register.
    pub vector_bits: u16,
    /// How many packets of neighbouring rows run in lockstep.
    pub rows: u8,
    /// How many iterations of a long loop a packet runs before the group's next does; 0 for all.
    pub block: u16,
}

/// A strategy of which any part may be left open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the fields are those of `Strategy`")]
pub struct Wish {
    pub lanes: Option<Lanes>,
    /// 1, or a power of two from 4 to 64. Unless the lanes are named, they are then work-items.
    pub width: Option<u8>,
    /// Registers of at most this size. Where the lanes are named, of this size if there are such.
    pub vector_bits: Option<u16>,
    pub rows: Option<u8>,
    pub block: Option<u16>,
}

/// A legal strategy, and what the cost model expects of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    /// The strategy.
    pub strategy: Strategy,
    /// Cycles for each work-item, over the threads that can take part.
    pub cost: f64,
}

/// What a launch is like. It guides the choice of a strategy, but code never relies on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The size of the work-groups, as they are for packets of work-items.
    pub local_size: [u64; 3],
    /// How many threads have work if the lanes are work-items, and how many otherwise.
    pub threads: [u64; 2],
    /// Whether there are so few work-items that their loops must be long.
    pub has_few_items: bool,
}

impl Default for Extent {
    fn default() -> Self {
        Self { local_size: [256, 1, 1], threads: [1; 2], has_few_items: false }
    }
}

impl Wish {
    /// Tests the numbers.
    pub fn validate(&self) -> Result<(), String> {
        match *self {
            Self { width: Some(width), .. } if !matches!(width, 1 | 4 | 8 | 16 | 32 | 64) => {
                Err(format!("the width must be 1, 4, 8, 16, 32 or 64, not {width}"))
            }
            Self { vector_bits: Some(bits), .. } if !matches!(bits, 128 | 256 | 512) => {
                Err(format!("the vector bits must be 128, 256 or 512, not {bits}"))
            }
            Self { rows: Some(rows), .. } if !matches!(rows, 1 | 2 | 4) => {
                Err(format!("the rows must be 1, 2 or 4, not {rows}"))
            }
            _ => Ok(()),
        }
    }

    /// Whether it names more than the registers, so that no other strategy is to be tried.
    pub fn is_forcing(&self) -> bool {
        self.lanes.is_some() || self.width.is_some() || self.rows.is_some() || self.block.is_some()
    }
}

impl From<Strategy> for Wish {
    fn from(Strategy { lanes, width, vector_bits, rows, block }: Strategy) -> Self {
        Self {
            lanes: Some(lanes),
            width: Some(width),
            vector_bits: Some(vector_bits),
            rows: Some(rows),
            block: Some(block),
        }
    }
}

/// As in `x,width=16,bits=256,rows=2`, which [`Wish`] reads back.
impl fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (has_lanes, own) = (self.lanes != Lanes::Scalar, Wish::from(*self));
        let (width, vector_bits) =
            (own.width.filter(|_| has_lanes), own.vector_bits.filter(|_| has_lanes));
        Wish { width, vector_bits, ..own }.fmt(formatter)
    }
}

impl fmt::Display for Wish {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lanes = NAMES.iter().find(|it| Some(it.0) == self.lanes).map(|it| it.1.to_owned());
        let is_whole = self.lanes == Some(Lanes::Scalar) || self.lanes.and(self.width).is_some();
        let numbers = [
            ("width", self.width.map(u16::from)),
            ("bits", self.vector_bits),
            ("rows", self.rows.filter(|&it| it > 1 || !is_whole).map(u16::from)),
            ("block", self.block.filter(|&it| it > 0 || !is_whole)),
        ];
        let numbers = numbers.into_iter().filter_map(|(name, it)| Some(format!("{name}={}", it?)));
        formatter.write_str(&lanes.into_iter().chain(numbers).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for Wish {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        fn number<T: FromStr>(word: &str) -> Result<Option<T>, String> {
            word.parse().map(Some).map_err(|_| format!("`{word}` is not a number that fits"))
        }
        let mut wish = Self::default();
        for word in text.split(',').map(str::trim) {
            match (word.split_once('='), NAMES.iter().find(|it| it.1 == word)) {
                (Some(("width", width)), _) => wish.width = number(width)?,
                (Some(("bits", bits)), _) => wish.vector_bits = number(bits)?,
                (Some(("rows", rows)), _) => wish.rows = number(rows)?,
                (Some(("block", block)), _) => wish.block = number(block)?,
                (_, Some(&(lanes, _))) => wish.lanes = Some(lanes),
                _ => {
                    let names = NAMES.map(|it| it.1).join(", ");
                    return Err(format!(
                        "`{word}` is not one of {names}, width=N, bits=N, rows=N and block=N"
                    ));
                }
            }
        }
        // A strategy is printed without its rows if there is one.
        wish.rows = wish.rows.or(wish.lanes.and(wish.width).map(|_| 1));
        wish.validate().map(|()| wish)
    }
}
