//! What can go wrong between the operator and the API server, and how often it does in one run.

use std::collections::BTreeMap;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    TooManyRequests,
    InternalError,
    /// The request is neither carried out nor answered.
    RequestLost,
    /// The request is carried out after the client has given up on it.
    RequestLate,
    /// The request is carried out, and then the connection breaks.
    ReplyLost,
    /// The request is carried out, and the reply only just meets the deadline.
    ReplySlow,
    /// A user changes the object, or one of a list, just before the request is carried out.
    UserActsBefore,
    /// A user changes the object while the reply is on its way.
    UserActsAfter,
    /// A missing object is created just before it is read, and deleted just after.
    ObjectExistsBriefly,
    /// A list is cut into pages of one object.
    ListPaged,
    /// The token for a list's next page gets a 410.
    ListExpired,
    /// A list that may come from the watch cache is some versions behind.
    ListLags,
    WatchLags,
    /// The watch goes back, and sends some events again.
    WatchRepeats,
    /// The watch ends with a 410, and its remaining events are never sent.
    WatchExpires,
    WatchCloses,
    /// The connection breaks in the middle of an event.
    WatchBreaks,
    /// The watch stays open, and never sends anything again.
    WatchStalls,
}

/// The highest chance of each fault, in percent, each time that it could strike.
const HIGHEST_CHANCES: [(Fault, u8); 18] = [
    (Fault::TooManyRequests, 6),
    (Fault::InternalError, 6),
    (Fault::RequestLost, 4),
    (Fault::RequestLate, 12),
    (Fault::ReplyLost, 12),
    (Fault::ReplySlow, 60),
    (Fault::UserActsBefore, 40),
    (Fault::UserActsAfter, 50),
    (Fault::ObjectExistsBriefly, 80),
    (Fault::ListPaged, 80),
    (Fault::ListExpired, 60),
    (Fault::ListLags, 80),
    (Fault::WatchLags, 50),
    (Fault::WatchRepeats, 40),
    (Fault::WatchExpires, 50),
    (Fault::WatchCloses, 10),
    (Fault::WatchBreaks, 10),
    (Fault::WatchStalls, 2),
];

impl Fault {
    pub fn all() -> impl Iterator<Item = Self> {
        HIGHEST_CHANCES.into_iter().map(|(fault, _)| fault)
    }
}

/// The faults of one run. Each run has only about half of them, since one fault often hides what another would show:
/// any error leads to a retry, which makes up for a lost wake-up.
#[derive(Debug, Default)]
pub struct FaultChances(BTreeMap<Fault, u8>);

impl FaultChances {
    pub fn draw(rng: &mut Rng) -> Self {
        let mut chances = BTreeMap::new();
        for (fault, highest) in HIGHEST_CHANCES {
            if rng.bool() {
                chances.insert(fault, rng.u8(highest / 2..=highest));
            }
        }
        Self(chances)
    }

    pub fn strikes(&self, fault: Fault, rng: &mut Rng) -> bool {
        self.0.get(&fault).is_some_and(|percent| rng.u8(0..100) < *percent)
    }
}
