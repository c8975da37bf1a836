//! What can be wrong with a cluster. `docs/doctor.md` has a row for each kind.

use serde::Serialize;
use strum::{Display, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Ordinary workloads do not work, or a protection does not hold.
    Error,
    /// Only some feature does not work, or something could not be checked.
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
pub enum FindingKind {
    Unreadable,
    KubernetesTooOld,
    CrdMissing,
    CrdOutdated,
    OptionalCrdMissing,

    NotInstalled,
    SeveralOperators,
    SettingInvalid,
    OperatorUnavailable,
    PermissionMissing,
    WebhookUnreachable,
    WebhookUntrusted,
    DefaultingWebhookMissing,
    PriorityClassMissing,
    DnsPodsMissing,

    IstiodMissing,
    TrustDomainMismatch,
    TrustDomainUnset,
    ClusterDomainMismatch,
    PathNormalizationOff,
    NativeSidecarsOff,
    TracingProviderMissing,
    InjectorFailsOpen,
    NamespaceNotInjected,
    NamespaceOutsideMesh,

    GatewayMissing,
    GatewayNotReady,
    GatewayShared,
    GatewayDrainsTooLong,
    ParentGatewayMissing,
    ParentGatewayBlocked,
    IssuerMissing,
    IssuerNotReady,
    IssuerUsesHttp01,

    PlatformNamespaceManaged,
    NamespacesWouldClose,
    Leftovers,
}

impl FindingKind {
    pub fn severity(self) -> Severity {
        match self {
            Self::KubernetesTooOld
            | Self::CrdMissing
            | Self::SettingInvalid
            | Self::OperatorUnavailable
            | Self::PermissionMissing
            | Self::WebhookUnreachable
            | Self::WebhookUntrusted
            | Self::PriorityClassMissing
            | Self::DnsPodsMissing
            | Self::IstiodMissing
            | Self::TrustDomainMismatch
            | Self::ClusterDomainMismatch
            | Self::PathNormalizationOff
            | Self::InjectorFailsOpen
            | Self::NamespaceNotInjected
            | Self::GatewayMissing
            | Self::PlatformNamespaceManaged => Severity::Error,
            Self::Unreadable
            | Self::CrdOutdated
            | Self::OptionalCrdMissing
            | Self::NotInstalled
            | Self::SeveralOperators
            | Self::DefaultingWebhookMissing
            | Self::TrustDomainUnset
            | Self::NativeSidecarsOff
            | Self::TracingProviderMissing
            | Self::NamespaceOutsideMesh
            | Self::GatewayNotReady
            | Self::GatewayShared
            | Self::GatewayDrainsTooLong
            | Self::ParentGatewayMissing
            | Self::ParentGatewayBlocked
            | Self::IssuerMissing
            | Self::IssuerNotReady
            | Self::IssuerUsesHttp01
            | Self::NamespacesWouldClose
            | Self::Leftovers => Severity::Warning,
        }
    }

    pub fn finding(self, message: impl Into<String>, cure: impl Into<String>) -> Finding {
        Finding { severity: self.severity(), kind: self, message: message.into(), cure: cure.into() }
    }
}

/// They sort with errors first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub kind: FindingKind,
    pub message: String,
    pub cure: String,
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const ROOT: &str = env!("CARGO_MANIFEST_DIR");

    #[test]
    fn every_kind_is_in_the_manual_with_its_severity() {
        let manual = fs::read_to_string(format!("{ROOT}/docs/doctor.md")).unwrap();
        for kind in FindingKind::VARIANTS {
            let row = format!("| `{kind}` | {:?} |", kind.severity());
            assert!(manual.contains(&row), "docs/doctor.md lacks {row}");
        }
    }

    #[test]
    fn every_kind_has_a_test_that_causes_it_alone() {
        let files = fs::read_dir(format!("{ROOT}/tests/suite/doctor")).unwrap();
        let tests: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        let tests = tests.replace(char::is_whitespace, "");
        for kind in FindingKind::VARIANTS {
            assert!(tests.contains(&format!(".finds_only(\"{kind}\"")), "no test causes {kind}");
        }
    }
}
