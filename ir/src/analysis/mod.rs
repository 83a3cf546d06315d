//! Facts about a function or about the calls between functions, as side tables. None changes the
//! IR, and each is stale once it changes.
//!
//! Invariant: each is built in near-linear time and without recursion, and knows only the blocks
//! that the entry reaches.

mod alias;
mod calls;
mod cfg;
mod dominators;
mod graph;
mod groups;
mod loops;
mod objects;
mod ranges;
mod recurrences;
mod shapes;
mod summary;
mod waiting;

pub use alias::{Aliasing, Location};
pub use calls::{CallGraph, Cycle, callees, callees_first};
pub use cfg::{Cfg, Definitions};
pub use dominators::Dominators;
pub use graph::Graph;
pub use groups::Groups;
pub use loops::{Loop, Loops};
pub use objects::Objects;
pub use ranges::{Assumptions, Interval, Ranges};
pub use recurrences::{Recurrences, Reduction, likely_trips};
pub use shapes::{Axis, Inputs, Order, Shape, Shapes, likely_strides};
pub use summary::{Does, Summary};
pub use waiting::{Waiting, waiting};
