//! Which GPUs are this process's, where `mpirun` or `srun` has started several on one machine.

/// Open MPI, MPICH and Intel MPI, MVAPICH, Slurm. `mpirun` within an allocation inherits Slurm's
/// variable from the one process that started it, so that comes last.
const LOCAL_RANK: [&str; 4] =
    ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"];

pub(super) const VISIBLE_CARDS: &str = "CUDA_VISIBLE_DEVICES";

/// The card of each slot. `listed` are those that the user named, if any.
pub fn cards_for(slots: usize, listed: &[u32]) -> Vec<Option<u32>> {
    let rank = LOCAL_RANK.iter().find_map(|name| std::env::var(name).ok()?.trim().parse().ok());
    (0..slots).map(|slot| card(slot, listed, rank, visible_cards())).collect()
}

/// How many cards `CUDA_VISIBLE_DEVICES` lists, if it is set.
fn visible_cards() -> Option<u32> {
    Some(std::env::var(VISIBLE_CARDS).ok()?.split(',').count() as u32)
}

fn card(slot: usize, listed: &[u32], rank: Option<u32>, visible: Option<u32>) -> Option<u32> {
    match (listed, visible) {
        // The scheduler has already given this process a card of its own.
        ([], Some(1)) => None,
        ([], _) => Some(rank? % visible.unwrap_or(u32::MAX)),
        _ => Some(listed[rank.map_or(slot, |rank| rank as usize) % listed.len()]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_picks_one_card_and_without_one_the_slots_share_the_list() {
        assert_eq!([0, 1].map(|slot| card(slot, &[], Some(3), None)), [Some(3); 2]);
        assert_eq!([0, 1].map(|slot| card(slot, &[4, 6], Some(3), None)), [Some(6); 2]);
        assert_eq!([0, 1, 2].map(|slot| card(slot, &[4, 6], None, None)), [4, 6, 4].map(Some));
        assert_eq!([1, 2].map(|visible| card(0, &[], Some(3), Some(visible))), [None, Some(1)]);
        assert_eq!(card(0, &[], None, None), None);
    }
}
