//! Compares addresses and stored data.

use ventus_exec::{Executed, Lanes, lanes_in};
use ventus_isa::{Instruction, Meaning, Width};
use ventus_log::Fact;

use super::state::{Follower, Retiring, lanes_where};
use crate::diff::evidence::Evidence;
use crate::diff::mismatch::Difference;
use crate::diff::replay::Replay;
use crate::diff::shadow::{LastStore, Route, Shadow};

/// What an instruction writes to memory, once all of it is found to agree.
#[derive(Default)]
pub struct Stores {
    /// The addresses, each with its value if that is known.
    values: Vec<(u32, Option<u32>)>,
    width: Option<Width>,
    by: LastStore,
}

impl Stores {
    pub fn commit(self, route: Route, memory: &mut Shadow) {
        let Some(width) = self.width else { return };
        for (address, value) in self.values {
            memory.store(route.space_of(address), address, width, value, self.by);
        }
    }
}

impl Follower {
    /// Leaves the log's addresses in the retiring, and marks the lanes that load what is unknown.
    pub(super) fn compare_accesses(
        &self,
        retiring: &mut Retiring,
        route: Route,
        replay: &Replay,
    ) -> Result<Stores, Difference> {
        let Retiring { executed, evidence, .. } = retiring;
        let (loading, storing) =
            (mask_of(executed.loads().map(|load| load.0)), mask_of(executed.stores().map(|store| store.0)));
        let open_addresses = self.origins.unknown(&executed.instruction.sources[..2], executed.lanes);
        let mut logged_data = None;
        for (line, fact) in &evidence.facts {
            let (lanes, addresses, data) = match fact {
                Fact::Request { stored: Some((mask, _)), .. }
                    if executed.instruction.is_vector() && *mask != executed.lanes =>
                {
                    return Err(Difference::of_masks(*line, "the store's mask", executed.lanes, *mask));
                }
                Fact::Request { stored, .. }
                    if stored.is_some() != matches!(executed.instruction.meaning(), Meaning::Store(..)) =>
                {
                    return Err(Difference::new(*line, "one of us loads here, and the other stores"));
                }
                Fact::Request { addresses, stored } => {
                    (executed.lanes, **addresses, stored.as_ref().map(|stored| *stored.1))
                }
                // Only Spike's implementation decides whether `sc.w` loads first.
                Fact::Loads(_) if executed.instruction.meaning() == Meaning::StoreConditional => continue,
                Fact::Loads(loads) => (loading, spread(*line, "loads", loading, loads.iter().copied())?, None),
                Fact::Stores(stores) => {
                    let part = |of: fn(&(u32, u32)) -> u32| spread(*line, "stores", storing, stores.iter().map(of));
                    (storing, part(|store| store.0)?, Some(part(|store| store.1)?))
                }
                _ => continue,
            };
            let wrong = lanes_where(lanes & !open_addresses, |lane| addresses[lane] != executed.addresses[lane]);
            if wrong != 0 {
                return Err(Difference::in_lanes(
                    *line,
                    "the address",
                    wrong,
                    executed,
                    &executed.addresses,
                    &addresses,
                ));
            }
            for lane in lanes_in(lanes & open_addresses) {
                executed.addresses[lane] = addresses[lane];
            }
            logged_data = data.map(|data| (*line, data)).or(logged_data);
        }
        let Some(width) = executed.width() else { return Ok(Stores::default()) };
        if !replay.is_rtl() {
            let has = |wanted: fn(&Fact) -> bool| evidence.facts.iter().any(|(_, fact)| wanted(fact));
            for (verb, lanes, is_logged) in [
                ("loads", loading, has(|fact| matches!(fact, Fact::Loads(_)))),
                ("stores", storing, has(|fact| matches!(fact, Fact::Stores(_)))),
            ] {
                spread(evidence.line, verb, if is_logged { 0 } else { lanes }, std::iter::empty())?;
            }
        }
        let is_unknown = |lane: usize| {
            let address = executed.addresses[lane];
            replay.memory.load(route.space_of(address), address, width).is_none()
        };
        retiring.unpredictable |= lanes_where(loading, is_unknown);
        retiring.took_from_log |= open_addresses != 0;
        Self::compare_data(retiring, logged_data, width)
    }

    fn compare_data(retiring: &mut Retiring, logged: Option<(u64, Lanes)>, width: Width) -> Result<Stores, Difference> {
        let Retiring { executed, evidence, unpredictable, .. } = retiring;
        let mut ours = Lanes::ZERO;
        for (lane, _, value) in executed.stores() {
            ours[lane] = value;
        }
        let storing = mask_of(executed.stores().map(|store| store.0));
        let theirs = logged.map(|(line, data)| (line, Lanes::from_fn(|lane| data[lane] & width.mask())));
        // An atomic stores a function of what it returns, and that may yet be taken from the log.
        let logged_result = evidence.facts.iter().find_map(|(_, fact)| match fact {
            Fact::Write { values, .. } => Some(**values),
            _ => None,
        });
        if let Some(result) = logged_result {
            let redone = Executed { result, ..executed.clone() };
            for (lane, _, value) in redone.stores() {
                ours[lane] = value;
            }
        }
        if let Some((line, theirs)) = &theirs {
            let wrong = lanes_where(storing & !*unpredictable, |lane| ours[lane] != theirs[lane]);
            if wrong != 0 {
                let difference = Difference::in_lanes(*line, "the stored value", wrong, executed, &ours, theirs);
                return Err(Difference {
                    address: Some(executed.addresses[wrong.trailing_zeros() as usize]),
                    ..difference
                });
            }
        }
        retiring.took_from_log |= storing & *unpredictable != 0;
        let value = |lane: usize| {
            theirs.map(|(_, theirs)| theirs[lane]).or((*unpredictable >> lane & 1 == 0).then_some(ours[lane]))
        };
        Ok(Stores {
            values: lanes_in(storing).map(|lane| (executed.addresses[lane], value(lane))).collect(),
            width: Some(width),
            by: LastStore { line: theirs.map_or(evidence.line, |(line, _)| line), pc: executed.pc, replaced: None },
        })
    }

    /// Takes the origin that most lanes agree on, so that one wrong lane stands out.
    pub(super) fn learn_private_origin(&mut self, instruction: &Instruction, evidence: &Evidence, replay: &Replay) {
        let lanes = self.warp.lanes_for(instruction);
        let logged = evidence.facts.iter().find_map(|(_, fact)| match fact {
            Fact::Request { addresses, .. } => Some(**addresses),
            Fact::Loads(loads) => spread(0, "", lanes, loads.iter().copied()).ok(),
            Fact::Stores(stores) => spread(0, "", lanes, stores.iter().map(|store| store.0)).ok(),
            _ => None,
        });
        let Some(logged) = logged else { return };
        (self.warp.place.private_base, self.warp.place.warp) = (0, 0);
        let offsets = self.warp.addresses(instruction);
        let known = lanes & !self.origins.unknown(&instruction.sources[..2], lanes);
        let mut origins: Vec<_> = lanes_in(known).map(|lane| logged[lane].wrapping_sub(offsets[lane])).collect();
        origins.sort_unstable();
        if let Some(commonest) = origins.chunk_by(u32::eq).max_by_key(|same| same.len()) {
            self.identity.learn_private_origin(commonest[0], replay.launch);
        }
    }
}

fn mask_of(lanes: impl Iterator<Item = usize>) -> u32 {
    lanes.fold(0, |mask, lane| mask | 1 << lane)
}

/// Gives each of `lanes` the next of `values`, since Spike lists only the active lanes.
fn spread(line: u64, verb: &str, lanes: u32, values: impl ExactSizeIterator<Item = u32>) -> Result<Lanes, Difference> {
    if values.len() != lanes.count_ones() as usize {
        return Err(Difference::new(
            line,
            format!("the log has {} {verb}, and we have {}", values.len(), lanes.count_ones()),
        ));
    }
    let mut spread = Lanes::ZERO;
    for (lane, value) in lanes_in(lanes).zip(values) {
        spread[lane] = value;
    }
    Ok(spread)
}
