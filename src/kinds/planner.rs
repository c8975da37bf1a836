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

    fn plan(draft: &mut PlanBuilder);

    fn report(resource: &Resource, findings: &Findings, pass: &Pass, schema: StatusSchema) -> Report;
}
