//! The trait that each kind implements.

use skiperator_actors::{ApiKind, Pass, Report, Resource};

use crate::{
    compat::status_schema::StatusSchema,
    plan::{PlanBuilder, findings::Findings},
};

/// How the resources of one kind become children and a status.
pub trait KindPlanner: Send + Sync + 'static {
    const API: &'static ApiKind;
    /// The kinds that its plans read or write.
    const USES: &'static [&'static ApiKind];
    const FINALIZERS: &'static [&'static str] = &[];

    fn plan(plan: &mut PlanBuilder);

    fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report;
}

/// Declares `USES`, and the function that builds a kind's children. Each line has the kinds that a builder may
/// return, and the call of that builder. Findings are reported in the order of the lines.
macro_rules! children {
    (
        reads [$($read:ident),*];
        fn $name:ident($($parameter:ident: $type:ty),*) {
            $([$($kind:ident),+] => $build:expr,)*
        }
    ) => {
        const USES: &[&skiperator_actors::ApiKind] = &[$(&$read,)* $($(&$kind,)+)*];

        fn $name($($parameter: $type),*) -> Vec<$crate::plan::Planned> {
            let mut children = Vec::new();
            $(children.extend($crate::plan::Children::into_planned($build));)*
            children
        }
    };
}
pub(crate) use children;
