//! The values that the API server fills in on workloads and Services. They are needed where `managedFields` holds
//! defaults beside declared fields, and no manifest tells the two apart.

use crate::model::{field_set::TakenField, path::Segment};

/// A field's name, and its possible defaults as JSON, separated by spaces.
const DEFAULTS: &[(&str, &str)] = &[
    ("replicas", "1"),
    ("revisionHistoryLimit", "10"),
    ("progressDeadlineSeconds", "600"),
    ("maxSurge", r#""25%" 0"#),
    ("maxUnavailable", r#""25%" 1"#),
    ("partition", "0"),
    ("podManagementPolicy", r#""OrderedReady""#),
    ("whenDeleted", r#""Retain""#),
    ("whenScaled", r#""Retain""#),
    ("type", r#""RollingUpdate" "ClusterIP" "Opaque""#),
    ("backoffLimit", "6"),
    ("completions", "1"),
    ("parallelism", "1"),
    ("suspend", "false"),
    ("concurrencyPolicy", r#""Allow""#),
    ("successfulJobsHistoryLimit", "3"),
    ("failedJobsHistoryLimit", "1"),
    ("minReplicas", "1"),
    ("dnsPolicy", r#""ClusterFirst""#),
    ("restartPolicy", r#""Always""#),
    ("schedulerName", r#""default-scheduler""#),
    ("terminationGracePeriodSeconds", "30"),
    ("securityContext", "{}"),
    ("resources", "{}"),
    ("imagePullPolicy", r#""Always" "IfNotPresent""#),
    ("terminationMessagePath", r#""/dev/termination-log""#),
    ("terminationMessagePolicy", r#""File""#),
    ("defaultMode", "420"),
    ("protocol", r#""TCP""#),
    ("scheme", r#""HTTP""#),
    ("timeoutSeconds", "1"),
    ("periodSeconds", "10"),
    ("successThreshold", "1"),
    ("failureThreshold", "3"),
    ("sessionAffinity", r#""None""#),
    ("internalTrafficPolicy", r#""Cluster""#),
    ("externalTrafficPolicy", r#""Cluster""#),
    ("allocateLoadBalancerNodePorts", "true"),
];

pub fn is_server_default(field: &TakenField<'_>) -> bool {
    let (Some(Segment::Key(name)), Some(value)) = (field.path.0.last(), field.old_value) else {
        return false;
    };
    let json = value.to_string();
    DEFAULTS.iter().any(|(known, defaults)| known == name && defaults.split(' ').any(|default| default == json))
}
