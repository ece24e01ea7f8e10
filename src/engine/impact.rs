//! What the way of applying makes of a manifest's faults.

use crate::{
    gitops::{delivery::is_hook, ignore::Ignored},
    model::finding::{Fault, Impact},
    rules::contract::Subject,
};

/// Drops the differences that the app's tool would not look at, and says of a harmless fault why it is.
pub fn weigh(faults: &mut Vec<Fault>, subject: &Subject<'_>) {
    let (Some(surroundings), Some(manifest)) = (subject.surroundings, subject.file()) else {
        return;
    };
    let mut ignored = Ignored::patient();
    ignored.add(&surroundings.delivery.ignore_rules, &subject.id, subject.version, subject.object);
    let is_overlooked = |fault: &Fault| {
        let is_never_compared = surroundings.way.is_some() && is_hook(manifest) && fault.impact != Impact::Possible;
        is_never_compared || ignored.covers(&fault.path) || (fault.taken_by.is_some() && ignored.trusts_somebody())
    };
    faults.retain(|fault| matches!(fault.impact, Impact::Unstated | Impact::Breaks) || !is_overlooked(fault));
    for fault in faults.iter_mut().filter(|fault| fault.impact == Impact::Harmless) {
        fault.message.extend(surroundings.way.map(|way| format!("; that causes no drift under {}", way.name())));
    }
}
