//! Finds the *packs*: the scalar instructions of a block that do the same to neighbouring components.
//!
//! It starts from the runs of loads and stores, and follows their users and operands.

use cranecl_ir::analysis::Graph;
use cranecl_ir::edit::instructions;
use cranecl_ir::{Function, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::prepare::tuples::{Tuple, are_alike, may_pack, operand_tuples, operands};
use crate::target::Machine;

/// Only so many users of a value are tried, which keeps the search linear.
const MOST_USERS: usize = 32;

pub(super) struct Packs {
    pub members: Vec<Tuple>,
    /// The pack and the lane of each member.
    pub places: SecondaryMap<Value, Option<(usize, u8)>>,
}

struct Search<'a> {
    function: &'a Function,
    graph: &'a Graph,
    machine: Machine,
    /// Each use, as the user and the number of the operand.
    uses: SecondaryMap<Value, SmallVec<[(Value, u8); 2]>>,
    packs: Packs,
}

/// The first packs are `loaded`, in order.
pub(super) fn find(
    function: &Function,
    graph: &Graph,
    machine: Machine,
    loaded: Vec<Tuple>,
    stored: &[Tuple],
) -> Packs {
    let packs = Packs { members: Vec::new(), places: SecondaryMap::new() };
    let mut search = Search { function, graph, machine, uses: SecondaryMap::new(), packs };
    for user in
        instructions(function, &graph.cfg).filter(|&it| search.may_pack(it)).collect::<Vec<_>>()
    {
        for (index, operand) in (0..=u8::MAX).zip(operands(function, user)) {
            if search.uses[operand].len() < MOST_USERS {
                search.uses[operand].push((user, index));
            }
        }
    }
    loaded.into_iter().for_each(|tuple| search.add(tuple));
    let (mut next, mut stored) = (0, stored.iter());
    loop {
        while let Some(pack) = search.packs.members.get(next).cloned() {
            search.follow_users(&pack);
            if search.may_pack(pack[0]) {
                operand_tuples(function, &pack).iter().for_each(|tuple| search.try_parts(tuple));
            }
            next += 1;
        }
        let Some(tuple) = stored.next() else { return search.packs };
        search.try_parts(tuple);
    }
}

/// The halves of a long tuple, or the `xyz` of a short one. Smaller packs gain nothing.
fn parts(tuple: &[Value]) -> impl Iterator<Item = &[Value]> {
    let (size, count) = if tuple.len() > 4 { (tuple.len() / 2, 2) } else { (3, tuple.len() - 3) };
    tuple.chunks(size).take(count)
}

impl Search<'_> {
    fn may_pack(&self, value: Value) -> bool {
        may_pack(self.function, value, self.machine)
    }

    fn are_alike(&self, a: Value, b: Value) -> bool {
        self.graph.definitions.block(a) == self.graph.definitions.block(b)
            && are_alike(self.function, a, b)
    }

    fn add(&mut self, tuple: Tuple) {
        for (lane, &member) in (0..).zip(&tuple) {
            self.packs.places[member] = Some((self.packs.members.len(), lane));
        }
        self.packs.members.push(tuple);
    }

    fn try_whole(&mut self, tuple: &[Value]) -> bool {
        let fits = |(lane, &value): (usize, &Value)| {
            self.packs.places[value].is_none()
                && !tuple[..lane].contains(&value)
                && self.are_alike(tuple[0], value)
        };
        let is_pack = self.may_pack(tuple[0]) && tuple.iter().enumerate().all(fits);
        if is_pack {
            self.add(tuple.into());
        }
        is_pack
    }

    fn try_parts(&mut self, tuple: &[Value]) {
        if !self.try_whole(tuple) {
            parts(tuple).for_each(|part| self.try_parts(part));
        }
    }

    /// Components are emitted in order, so each lane's first such user goes with the others' first.
    fn follow_users(&mut self, pack: &[Value]) {
        for (first, index) in self.uses[pack[0]].clone() {
            let user = |&member: &Value| {
                let is_partner = |it: &&(Value, u8)| {
                    it.1 == index
                        && self.packs.places[it.0].is_none()
                        && self.are_alike(first, it.0)
                };
                self.uses[member].iter().find(is_partner).map(|it| it.0)
            };
            if let Some(users) = pack.iter().map(user).collect::<Option<Tuple>>() {
                self.try_whole(&users);
            }
        }
        parts(pack).for_each(|part| self.follow_users(part));
    }
}
