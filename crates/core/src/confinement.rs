//! What a sandbox enforced while checks ran.

use serde::{Deserialize, Serialize};

/// The protections are named in words for the user.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    pub mechanism: String,
    pub enforced: Vec<String>,
    pub not_enforced: Vec<String>,
}

impl Confinement {
    /// What can be said of both: a protection counts only if each had it. The mechanism that is
    /// named is the one that enforced less.
    #[must_use]
    pub fn weakest_with(self, other: Self) -> Self {
        let (mut weaker, stronger) = if other.not_enforced.len() > self.not_enforced.len() {
            (other, self)
        } else {
            (self, other)
        };
        weaker.enforced.retain(|protection| stronger.enforced.contains(protection));
        for missing in stronger.not_enforced {
            if !weaker.not_enforced.contains(&missing) {
                weaker.not_enforced.push(missing);
            }
        }
        weaker
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a protection.
    fn confinement([mechanism, enforced, not_enforced]: [&str; 3]) -> Confinement {
        let letters = |text: &str| text.chars().map(String::from).collect();
        Confinement {
            mechanism: mechanism.into(),
            enforced: letters(enforced),
            not_enforced: letters(not_enforced),
        }
    }

    #[test]
    fn a_protection_counts_only_if_every_check_had_it() {
        for (one, other, weakest) in [
            (["full", "ab", ""], ["full", "ab", ""], ["full", "ab", ""]),
            (["full", "ab", ""], ["none", "", "ab"], ["none", "", "ab"]),
            (["none", "", "ab"], ["full", "ab", ""], ["none", "", "ab"]),
            (["x", "ac", "b"], ["y", "bc", "a"], ["x", "c", "ba"]),
        ] {
            assert_eq!(confinement(one).weakest_with(confinement(other)), confinement(weakest));
        }
    }
}
