//! Libraries that are followed as the operator's own code, but make calls that may fail or are never made.

use super::prelude::*;

pub const MODEL: Model = Model {
    functions: &[
        // kubectl's drain helper updates a Node only if it cannot compute a patch, which it always can.
        Function::new(
            "k8s.io/apimachinery/pkg/util/strategicpatch",
            "CreateTwoWayMergePatch*",
            "",
            Replace(patch_without_error),
        ),
        // It deletes Pods only where it is told not to evict them, or the server cannot.
        Function::new("k8s.io/kubectl/pkg/drain", "CheckEvictionSupport", "", Replace(eviction_is_served)),
    ],
    tolerated: &[
        // library-go only warns if it cannot find its own Pod and ReplicaSet, or the cluster's topology.
        &["controllercmd.ControllerBuilder.Run", "events.GetControllerReferenceForCurrentPod"],
        &["controllercmd.ControllerBuilder.Run", "clusterstatus.GetClusterInfraStatus"],
        // operator-lib's leader for life goes on waiting if it cannot get the leader's Node.
        &["leader.isNotReadyNode", "leader.getNode"],
    ],
    ..Model::NONE
};

fn patch_without_error(_: &mut Machine, _: &Call) -> Option<Words> {
    let (slice, error) = ([Value::UNKNOWN; 3], [Value::ZERO; 2]);
    Some(Words::of(&[&slice[..], &error].concat()))
}

fn eviction_is_served(machine: &mut Machine, _: &Call) -> Option<Words> {
    Some(Words::of(&[machine.constant_string("policy"), machine.constant_string("v1")].concat()))
}
