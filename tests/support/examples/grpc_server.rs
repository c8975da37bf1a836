//! A server for the traffic suite that speaks HTTP/2 and nothing else, on the ports 8080 and 9090.
//!
//! gRPC's health check gets `SERVING`. Any other request is answered as the echo server would.

use std::convert::Infallible;

use http::{HeaderMap, HeaderValue, Request, Response, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Full, StreamBody, combinators::BoxBody};
use hyper::{
    body::{Bytes, Frame, Incoming},
    server::conn::http2,
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use tokio::net::TcpListener;

const HEALTH_CHECK: &str = "/grpc.health.v1.Health/Check";
/// An uncompressed message of two bytes: the field 1, `status`, with the value 1.
const SERVING: &[u8] = &[0, 0, 0, 0, 2, 8, 1];

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let mut stop = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    tokio::select! {
        result = serve(8080) => result,
        result = serve(9090) => result,
        _ = stop.recv() => Ok(()),
    }
}

async fn serve(port: u16) -> std::io::Result<()> {
    let listener = TcpListener::bind(("0.0.0.0", port)).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        let service = service_fn(move |request| answer(port, request));
        tokio::spawn(http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service));
    }
}

async fn answer(port: u16, request: Request<Incoming>) -> hyper::Result<Response<BoxBody<Bytes, Infallible>>> {
    let path = request.uri().path().to_owned();
    request.into_body().collect().await?;
    if path != HEALTH_CHECK {
        let echo = json!({"pod": std::env::var("HOSTNAME").unwrap_or_default(), "port": port, "path": path});
        return Ok(Response::new(Full::from(echo.to_string()).boxed()));
    }
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", HeaderValue::from_static("0"));
    // A body of known size would get a Content-Length, and curl then does not wait for the trailers.
    let frames = [Frame::data(Bytes::from_static(SERVING)), Frame::trailers(trailers)];
    let mut response = Response::new(StreamBody::new(futures::stream::iter(frames.map(Ok))).boxed());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    Ok(response)
}
