//! The namespace of a write through controller-runtime, which is inside the object and so is not followed.

use std::collections::BTreeMap;

use crate::gobinary::program::{Call, Operation, Text};

/// `writes` holds the positions of such calls, each with whether a reconciler makes it.
///
/// Code reads an object before it writes it, so the reads of that kind in the same file say where it is.
/// Without any, a reconciler is taken to write beside the object that it reconciles.
pub fn infer(calls: &mut [Call], writes: &[(usize, bool)]) {
    let mut read: BTreeMap<_, Text> = BTreeMap::new();
    for call in calls.iter().filter(|call| call.operation == Operation::Get) {
        let known =
            read.entry((call.place.file.clone(), call.target.clone())).or_insert(call.namespace.clone());
        if call.namespace == Text::ObjectNamespace {
            *known = Text::ObjectNamespace;
        } else if *known != call.namespace && *known != Text::ObjectNamespace {
            *known = Text::Unknown;
        }
    }
    for &(position, is_by_reconciler) in writes {
        let call = &mut calls[position];
        call.namespace = match read.get(&(call.place.file.clone(), call.target.clone())) {
            Some(Text::ObjectNamespace) => Text::ObjectNamespace,
            None if is_by_reconciler => Text::ObjectNamespace,
            // It is likely to be the one that was read, but that is too little to rule the others out.
            _ => Text::Unknown,
        };
    }
}
