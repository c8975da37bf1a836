//! Where a command gets its resources: from files, from a cluster, or from both.

use std::{collections::BTreeSet, io::IsTerminal, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use clap::Args;
use skiperator_actors::{Api, ApiKind, Id};

use super::output;
use crate::{
    cluster::{
        connection::{self, Connection},
        index_keys,
        kinds::*,
    },
    facts::lookups::{RegistryOptions, Resolver},
    offline::{
        dependents::Dependents,
        input::{Input, Severity},
        manifest, platform_policies,
        simulation::{AssumedMesh, Simulation},
        snapshot,
    },
    plan::{
        Reason,
        findings::{Finding, Findings},
    },
    platform_policy,
    settings::{Config, GivenSettings, SETTINGS_CONFIG_MAP},
    syntax::names,
};

/// Findings that only say that something is not in the input.
const ABSENCES: [Reason; 2] = [Reason::UnresolvedRule, Reason::DefaultSpecFailure];

#[derive(Args)]
pub struct Sources {
    /// A manifest, a folder of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub files: Vec<PathBuf>,
    /// Folders are always read to the bottom; this is accepted out of habit
    #[arg(short = 'R', long, hide = true)]
    recursive: bool,
    /// The namespace of whatever names none
    #[arg(short, long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// What to assume of a namespace that is not in the input
    #[arg(long, value_name = "MODE", default_value = "sidecar")]
    mesh: AssumedMesh,
    /// The input is all that there is: a Secret or a target that it lacks is an error
    #[arg(long)]
    complete: bool,
    /// The cluster's config.json, unless its ConfigMap is in the input
    #[arg(long = "config", value_name = "FILE")]
    config_file: Option<PathBuf>,
    #[command(flatten)]
    settings: GivenSettings,
}

/// What a command works on.
pub struct Loaded {
    pub input: Input,
    pub simulation: Simulation,
    /// The resources to plan.
    pub resources: Vec<Id>,
    dependents: Dependents,
    complete: bool,
}

/// A client, and the context's namespace.
pub async fn connect(connection: &Connection) -> anyhow::Result<(Api, String)> {
    let config = connection.config().await?;
    let namespace = config.default_namespace.clone();
    Ok((connection::api(config, Duration::from_secs(60), Arc::default())?, namespace))
}

impl Sources {
    fn input(&self, namespace: &str) -> anyhow::Result<Input> {
        let (documents, unreadable) = manifest::read(&self.files)?;
        Ok(Input::new(documents, unreadable, self.namespace.as_deref().unwrap_or(namespace)))
    }

    /// The configuration that the user gave, if any.
    fn config(&self, input: &Input) -> anyhow::Result<Option<Config>> {
        let Some(path) = &self.config_file else { return Ok(input.config.clone()) };
        let text = std::fs::read_to_string(path).map_err(anyhow::Error::from);
        text.and_then(|text| Config::parse(&text)).map(Some).with_context(|| format!("cannot use {}", path.display()))
    }

    /// The user's own settings go before the `stored` ones, since that is how a change is previewed.
    fn simulation(&self, stored: GivenSettings, config: Config) -> anyhow::Result<Simulation> {
        let overridden = stored.0.iter().filter(|(key, value)| self.settings.get(key).is_some_and(|own| own != *value));
        let notes: Vec<_> = overridden
            .map(|(key, _)| format!("your flag or variable overrides {key} of {SETTINGS_CONFIG_MAP}"))
            .collect();
        let mut simulation = Simulation::new(self.settings.clone().over(stored).with_config(config)?);
        simulation.notes.extend(notes);
        Ok(simulation)
    }

    /// Plans the files alone; standard input if there are none.
    pub async fn offline(self, more: Vec<PathBuf>) -> anyhow::Result<Loaded> {
        let mut loaded = self.unplanned(more)?;
        loaded.run_to_rest().await;
        Ok(loaded)
    }

    /// As [`Sources::offline`], but no plan has been carried out yet.
    pub fn unplanned(mut self, more: Vec<PathBuf>) -> anyhow::Result<Loaded> {
        self.files.extend(more);
        if self.files.is_empty() {
            ensure!(!std::io::stdin().is_terminal(), "name a file or folder, or pipe manifests in");
            self.files.push("-".into());
        }
        let mut input = self.input("default")?;
        if input.resources().is_empty() && input.policies().is_empty() && input.diagnostics.is_empty() {
            output::note("warning", "the input has no Application, SKIPJob, Routing or Namespace");
        }
        let config = self.config(&input)?;
        let assumed = config.is_none().then(|| format!("assumed the defaults of {}", Config::NAME));
        let mut simulation = self.simulation(input.settings.clone().unwrap_or_default(), config.unwrap_or_default())?;
        simulation.notes.extend(assumed);
        simulation.assume_secrets = !self.complete;
        simulation.assume_no_envoy_filters();
        simulation.load(&input, self.mesh);
        platform_policies::report_flaws(&mut input, &simulation);
        platform_policies::report_unknown_namespaces(&mut input, &simulation);
        let resources = simulation.with_shared(&input.resources());
        Ok(Loaded { input, simulation, resources, dependents: Dependents::default(), complete: self.complete })
    }

    /// Reads `kinds` from a cluster and lays the files over them. The resources are those of the files, or else all;
    /// a policy among the files adds all that it selects.
    /// `also` names namespaces to read if the user may not read them all; images are resolved only with `registries`.
    pub async fn online(
        self,
        (api, context_namespace): &(Api, String),
        kinds: &[&'static ApiKind],
        also: &[&str],
        registries: Option<RegistryOptions>,
    ) -> anyhow::Result<Loaded> {
        let mut input = self.input(context_namespace)?;
        let (config, assumed) = match self.config(&input)? {
            Some(config) => (config, None),
            None => snapshot::config(api).await?,
        };
        let (stored, unread) = match input.settings.clone() {
            Some(settings) => (settings, None),
            None => snapshot::settings(api).await?,
        };
        let mut simulation = self.simulation(stored, config)?;
        simulation.notes.extend(assumed.into_iter().chain(unread));
        let resolve_images = registries.is_some();
        simulation.resolver = Some((Resolver::new(api.clone(), registries.unwrap_or_default())?, resolve_images));
        let mut resources = input.resources();
        let namespaces: BTreeSet<_> =
            resources.iter().map(Id::tenant).chain(self.namespace.as_deref()).chain(also.iter().copied()).collect();
        snapshot::load(&mut simulation, api, kinds, &namespaces).await?;
        if !simulation.view().find(index_keys::PLATFORM_POLICIES).is_empty() {
            let unread: Vec<_> = platform_policy::EVIDENCE.into_iter().filter(|kind| !kinds.contains(kind)).collect();
            snapshot::load(&mut simulation, api, &unread, &namespaces).await?;
        }
        let dependents =
            if self.files.is_empty() { Dependents::default() } else { Dependents::listen(&simulation, &resources) };
        snapshot::overlay(&mut input, api).await?;
        simulation.load(&input, self.mesh);
        platform_policies::report_flaws(&mut input, &simulation);
        resources = names::distinct(resources.into_iter().chain(platform_policies::selected(&input, &simulation)));
        if self.files.is_empty() {
            resources =
                RESOURCES.iter().flat_map(|kind| simulation.store().resources(kind)).map(|it| it.id.clone()).collect();
            resources.sort();
        }
        Ok(Loaded { input, resources: simulation.with_shared(&resources), simulation, dependents, complete: true })
    }

    /// For commands that look at access rules: the files if there are any, else the cluster.
    pub async fn either(self, connection: &Connection, also: &[&str]) -> anyhow::Result<(Loaded, String)> {
        let given = self.namespace.clone();
        let (loaded, namespace) = if self.files.is_empty() {
            let cluster = connect(connection).await?;
            let kinds = [
                &NAMESPACE,
                &APPLICATION,
                &SKIPJOB,
                &ROUTING,
                &SERVICE,
                &NETWORK_POLICY,
                &SERVICE_ENTRY,
                &EXCLUSIONS,
                &STATEFUL_SET,
                &PLATFORM_POLICY,
            ];
            let also: Vec<_> = also.iter().copied().chain([cluster.1.as_str()]).collect();
            let mut loaded = self.online(&cluster, &kinds, &also, None).await?;
            loaded.run_to_rest().await;
            (loaded, cluster.1)
        } else {
            (self.offline(Vec::new()).await?, "default".into())
        };
        loaded.refuse_bad_input()?;
        loaded.note_refusals_by_policy();
        Ok((loaded, given.unwrap_or(namespace)))
    }
}

impl Loaded {
    /// Carries out the plans in memory, and adds the cluster's resources that this wakes.
    pub async fn run_to_rest(&mut self) {
        loop {
            self.simulation.run_to_rest(&self.resources).await;
            let woken = self.dependents.take_woken();
            if woken.is_empty() {
                return;
            }
            self.resources = names::distinct(self.resources.iter().cloned().chain(self.simulation.with_shared(&woken)));
        }
    }

    /// A refused resource has no rules, which would otherwise look like rules that are missing from its spec.
    fn note_refusals_by_policy(&self) {
        for unknown in self.input.diagnostics.iter().filter(|it| it.reason == Reason::NamespaceUnknown.as_str()) {
            output::note("warning", &output::describe(unknown));
        }
        let policies = self.simulation.view().find(index_keys::PLATFORM_POLICIES);
        if policies.is_empty() {
            return;
        }
        for id in &self.resources {
            let errors = self.simulation.plan(id).findings.errors;
            let is_by_policy = |error: &&Finding| policies.iter().any(|it| platform_policy::is_from(error, it));
            if let Some(refusal) = errors.iter().find(is_by_policy) {
                output::note("warning", &format!("{id} is refused, so its rules are left out: {refusal}"));
            }
        }
    }

    pub fn refuse_bad_input(&self) -> anyhow::Result<()> {
        if self.input.has_errors() {
            output::note_all(&self.input.diagnostics);
            anyhow::bail!("the input has errors");
        }
        Ok(())
    }

    /// Adds a plan's findings to the input's diagnostics.
    pub fn report(&mut self, id: &Id, findings: &Findings) {
        for error in findings.errors.iter().chain(&findings.rules.internal).chain(&findings.rules.external) {
            let elsewhere = !self.complete && ABSENCES.contains(&error.reason);
            let mut error = error.clone();
            if elsewhere {
                error.message = format!("judging by the input alone, {}", error.message);
            }
            let is_clash = error.reason == Reason::NameTaken;
            self.input.report(id, if elsewhere || is_clash { Severity::Warning } else { Severity::Error }, &error);
        }
        for warning in
            findings.warnings.iter().filter(|warning| self.complete || warning.reason != Reason::TLSSecretMissing)
        {
            self.input.report(id, Severity::Warning, warning);
        }
    }

    pub fn print_notes(&self) {
        self.simulation.notes.iter().for_each(|note| output::note("note", note));
        self.print_releases_ahead();
    }

    pub fn print_releases_ahead(&self) {
        self.simulation.releases_ahead.iter().for_each(|(id, ahead)| output::note("note", &format!("{id}: {ahead}")));
    }
}
