//! The servers for probes and metrics.

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::{Arc, OnceLock},
};

use anyhow::Context;
use axum::{
    Router,
    extract::{Query, State},
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use skiperator_actors::Engine;
use tokio::net::TcpListener;

use super::gauges::Gauges;

pub struct Health {
    engine: OnceLock<Arc<Engine>>,
    /// Locked for a whole scrape, which clears and fills the gauges.
    metrics: Mutex<(Registry, Gauges)>,
}

impl Health {
    pub async fn serve(probes: SocketAddr, metrics: SocketAddr, mut registry: Registry) -> anyhow::Result<Arc<Self>> {
        let gauges = Gauges::new(&mut registry);
        let health = Arc::new(Self { engine: OnceLock::new(), metrics: Mutex::new((registry, gauges)) });
        let probe_routes = Router::new().route("/healthz", get(live)).route("/readyz", get(ready));
        let servers =
            [("probes", probes, probe_routes), ("metrics", metrics, Router::new().route("/metrics", get(scrape)))];
        for (server, address, routes) in servers {
            let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
            tracing::info!(server, address = %listener.local_addr()?, "listening");
            tokio::spawn(axum::serve(listener, routes.with_state(health.clone())).into_future());
        }
        Ok(health)
    }

    pub fn watch(&self, engine: Arc<Engine>) {
        let _ = self.engine.set(engine);
    }
}

fn verdict(result: Result<(), String>) -> (StatusCode, String) {
    result.map_or_else(|cause| (StatusCode::SERVICE_UNAVAILABLE, cause), |()| (StatusCode::OK, "ok".into()))
}

async fn live(State(health): State<Arc<Health>>) -> impl IntoResponse {
    verdict(health.engine.get().map_or(Ok(()), |engine| engine.liveness()))
}

/// Listing SKIPJobs can need our own conversion webhook, which only a ready pod serves. So the pod's probe asks for
/// `/readyz?exclude=skipjobs`.
async fn ready(State(health): State<Arc<Health>>, Query(query): Query<HashMap<String, String>>) -> impl IntoResponse {
    let except = query.get("exclude").map_or("", String::as_str);
    verdict(health.engine.get().map_or(Err("starting".into()), |engine| engine.readiness(except)))
}

async fn scrape(State(health): State<Arc<Health>>) -> impl IntoResponse {
    let encode = move || {
        let (registry, gauges) = &*health.metrics.lock();
        if let Some(engine) = health.engine.get() {
            engine.measure();
            gauges.measure(engine);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, registry).ok().map(|()| text)
    };
    let text = tokio::task::spawn_blocking(encode).await.ok().flatten().ok_or(StatusCode::INTERNAL_SERVER_ERROR);
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
