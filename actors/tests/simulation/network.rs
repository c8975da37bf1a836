//! The way from the operator's client to the server and back, in memory. Requests take time here, and meet faults.

use std::{future::pending, io, time::Duration};

use bytes::Bytes;
use fastrand::Rng;
use http::{Response, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use tokio::time::sleep;

use crate::{
    faults::Fault,
    properties,
    server::{self, Reply, Request, Verb},
    users,
    watch::Watch,
    world::{SharedWorld, World},
};

/// How long the operator waits for a reply.
pub const DEADLINE: Duration = Duration::from_secs(2);

pub type Body = UnsyncBoxBody<Bytes, io::Error>;

pub fn client(world: SharedWorld) -> kube::Client {
    kube::Client::new(tower::service_fn(move |request| round_trip(world.clone(), request)), "default")
}

async fn round_trip(world: SharedWorld, request: http::Request<kube::client::Body>) -> io::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let request = Request::parse(&head, &body.collect_bytes().await.unwrap());
    let target = request.describe();
    let mut rng = world.lock().rng_for(&target);
    let inject = |fault, rng: &mut Rng| world.lock().inject(fault, &target, rng);
    properties::observe_request(&mut world.lock(), &request);

    sleep(latency(&mut rng)).await;
    if inject(Fault::TooManyRequests, &mut rng) {
        return Ok(respond(Err(StatusCode::TOO_MANY_REQUESTS)));
    }
    if inject(Fault::InternalError, &mut rng) {
        return Ok(respond(Err(StatusCode::INTERNAL_SERVER_ERROR)));
    }
    if inject(Fault::RequestLost, &mut rng) {
        return pending().await;
    }
    if inject(Fault::RequestLate, &mut rng) {
        deliver_late(world.clone(), request, rng);
        return pending().await;
    }

    let reply = deliver(&mut world.lock(), &request, &mut rng);

    if inject(Fault::ReplyLost, &mut rng) {
        return Err(io::ErrorKind::ConnectionReset.into());
    }
    let is_slow = inject(Fault::ReplySlow, &mut rng);
    sleep(if is_slow { Duration::from_millis(rng.u64(200..1800)) } else { latency(&mut rng) }).await;
    properties::observe_reply(&mut world.lock(), &request, &reply);
    match request.verb {
        Verb::Watch { selector, after_version } => {
            Ok(Response::new(Watch::new(world.clone(), request.kind, selector, after_version, rng).into_body()))
        }
        _ => Ok(respond(reply)),
    }
}

pub fn latency(rng: &mut Rng) -> Duration {
    Duration::from_millis(rng.u64(1..60))
}

/// Users who act at random times would seldom hit the moment around a request, so some wait for it.
fn deliver(world: &mut World, request: &Request, rng: &mut Rng) -> Reply {
    let target = request.describe();
    let kind = request.kind;
    let name = if request.name.is_empty() { rng.choice(kind.names()).unwrap() } else { &request.name };
    let is_watch = matches!(request.verb, Verb::Watch { .. });
    if !is_watch && world.inject(Fault::UserActsBefore, &target, rng) {
        users::act_on(world, kind, name, rng);
    }
    let reads_missing_object = matches!(request.verb, Verb::Get) && world.cluster.get(kind, name).is_none();
    let exists_briefly = reads_missing_object && world.inject(Fault::ObjectExistsBriefly, &target, rng);
    if exists_briefly {
        users::act_on(world, kind, name, rng);
    }

    let reply = server::handle(world, request, rng);

    if exists_briefly {
        world.cluster.delete(kind, name);
    }
    world.note(format!("{target}: {}", reply.as_ref().err().unwrap_or(&StatusCode::OK)));
    if !is_watch && world.inject(Fault::UserActsAfter, &target, rng) {
        users::act_on(world, kind, name, rng);
    }
    reply
}

fn deliver_late(world: SharedWorld, request: Request, mut rng: Rng) {
    let delay = DEADLINE + Duration::from_millis(rng.u64(..2000));
    world.lock().trouble_lasts(delay);
    tokio::spawn(async move {
        sleep(delay).await;
        let _nobody_listens = deliver(&mut world.lock(), &request, &mut rng);
    });
}

fn respond(reply: Reply) -> Response<Body> {
    let (status, json) = match reply {
        Ok(json) => (StatusCode::OK, json),
        Err(status) => (status, format!(r#"{{"code":{},"message":"{status}"}}"#, status.as_u16())),
    };
    let mut response = Response::builder().status(status);
    if status == StatusCode::TOO_MANY_REQUESTS {
        response = response.header(header::RETRY_AFTER, "1");
    }
    response.body(Full::from(json).map_err(|never| match never {}).boxed_unsync()).unwrap()
}
