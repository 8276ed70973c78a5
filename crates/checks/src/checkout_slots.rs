//! The checkouts that stay between checks, and the choice of one for the next check.

use std::sync::{Arc, PoisonError};

use ouroboros_core::id::TreeId;
use tokio::sync::Mutex;

use crate::built_checkout::BuiltCheckout;

/// About this many trees stay checked out and built.
const MOST_TREES: usize = 5;

/// One built checkout, once a check has needed it. Its lock is held while a check runs.
pub(crate) type CheckoutSlot = Arc<Mutex<Option<BuiltCheckout>>>;

/// The most recently used come last.
#[derive(Default)]
pub(crate) struct CheckoutSlots(std::sync::Mutex<Vec<(TreeId, CheckoutSlot)>>);

impl CheckoutSlots {
    /// A free slot of `tree`, or else a new one while it has fewer than `most_of_a_tree`, or else
    /// the one that the fewest checks are waiting for.
    pub(crate) fn choose(&self, tree: &TreeId, most_of_a_tree: usize) -> CheckoutSlot {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Each check holds a clone of its slot while it waits and while it runs.
        let checks_in = |index: &usize| Arc::strong_count(&slots[*index].1) - 1;
        let of_tree: Vec<_> = (0..slots.len()).filter(|index| slots[*index].0 == *tree).collect();
        let is_full = of_tree.len() >= most_of_a_tree;
        let least_busy = of_tree.into_iter().min_by_key(checks_in);
        let slot = match least_busy.filter(|index| is_full || checks_in(index) == 0) {
            Some(index) => slots.remove(index).1,
            None => CheckoutSlot::default(),
        };

        slots.push((tree.clone(), slot.clone()));
        if slots.len() >= MOST_TREES + most_of_a_tree {
            slots.remove(0);
        }
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_gets_another_slot_only_while_its_others_are_in_use() {
        let (slots, tree) = (CheckoutSlots::default(), TreeId::new("a"));
        let first = Arc::as_ptr(&slots.choose(&tree, 2));
        let in_use = slots.choose(&tree, 2);
        assert_eq!(Arc::as_ptr(&in_use), first);

        let second = slots.choose(&tree, 2);
        assert!(!Arc::ptr_eq(&in_use, &second));
        let waiting = [slots.choose(&tree, 2), slots.choose(&tree, 2)];
        assert!(Arc::ptr_eq(&waiting[0], &in_use) && Arc::ptr_eq(&waiting[1], &second));
    }
}
