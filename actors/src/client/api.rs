//! Requests to the API server, as JSON text. Each has a deadline, and none is retried here.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use http::{Method, Request, Response, header};
use http_body_util::{BodyDataStream, BodyExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, Preconditions};
use kube::client::Body;
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, Lines},
    time::timeout,
};
use tokio_util::io::StreamReader;

use crate::{
    client::{
        error::ApiError,
        list_page::read_page,
        metrics::Metrics,
        query::{Freshness, Query},
    },
    model::{
        id::Id,
        json::{encode, to_json},
        kind::{ApiKind, WatchScope, escape},
        parts::Parts,
        record::Record,
    },
};

const JSON: &str = "application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
/// Objects per page of a list from etcd. The API server builds a page whole, and at start-up every kind has one under way.
const PAGE: usize = 250;

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    manager: &'static str,
    deadline: Duration,
    metrics: Arc<Metrics>,
    /// Namespaces that scopes name, and those that stand in for them.
    relocations: Arc<[(&'static str, String)]>,
    /// Kinds that are selected by their fields, each with its selector.
    field_selectors: Arc<[(&'static ApiKind, &'static str)]>,
}

impl Api {
    /// The client must have kube's own retries turned off: they would outlast any deadline.
    pub fn new(client: kube::Client, manager: &'static str, deadline: Duration, metrics: Arc<Metrics>) -> Self {
        Self { client, manager, deadline, metrics, relocations: Arc::default(), field_selectors: Arc::default() }
    }

    /// Has the kinds whose scope names the namespace `from` listed and watched in `to`. A kind is a static, and so
    /// cannot name a namespace that is a setting.
    pub fn relocating(mut self, from: &'static str, to: &str) -> Self {
        self.relocations = self.relocations.iter().cloned().chain([(from, to.to_owned())]).collect();
        self
    }

    /// Has a kind listed and watched by a field selector, in place of the operator's label.
    pub fn selecting_by_fields(mut self, kind: &'static ApiKind, selector: &'static str) -> Self {
        self.field_selectors = self.field_selectors.iter().copied().chain([(kind, selector)]).collect();
        self
    }

    /// An empty `namespace` leaves it to the kind's scope.
    pub(crate) fn query(&self, kind: &'static ApiKind, selector: &str, namespace: &str) -> Query {
        let mut query = Query::new(kind, selector, namespace);
        if let WatchScope::Namespace(named) | WatchScope::Named(named, _) = kind.scope
            && let Some((_, relocated)) = self.relocations.iter().find(|(from, _)| *from == named)
        {
            query.namespace.clone_from(relocated);
        }
        if let Some((_, fields)) = self.field_selectors.iter().find(|(selected, _)| *selected == kind) {
            query.filter = format!("&fieldSelector={}", escape(fields));
        }
        query
    }

    async fn open(
        &self,
        verb: &'static str,
        kind: &ApiKind,
        request: http::Result<Request<Body>>,
    ) -> Result<Response<Body>, ApiError> {
        // The API server gives a write 34 s, of which a webhook may take 30. Only its own answer names that webhook, so
        // a write outlasts the default deadline of 30 s.
        let is_read = matches!(verb, "get" | "list" | "watch");
        let deadline = if is_read { self.deadline } else { self.deadline * 7 / 6 };
        let sent = timeout(deadline, self.client.send(request.map_err(ApiError::transport)?)).await;
        let response = sent.map_err(|_| ApiError::Timeout).and_then(|sent| sent.map_err(ApiError::transport));
        self.metrics.count_request(verb, kind, response.as_ref().map_or(0, |response| response.status().as_u16()));
        let response = response?;
        if response.status().is_success() {
            return Ok(response);
        }
        let seconds = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let code = response.status().as_u16();
        Err(ApiError::from_status(code, &self.text(response).await?, seconds.map(Duration::from_secs)))
    }

    async fn text(&self, response: Response<Body>) -> Result<String, ApiError> {
        let bytes =
            timeout(self.deadline, response.into_body().collect_bytes()).await.map_err(|_| ApiError::Timeout)?;
        String::from_utf8(bytes.map_err(ApiError::transport)?.into()).map_err(ApiError::transport)
    }

    /// The deadline is for each chunk, so that a tenant's large objects cannot make a list fail every time.
    fn chunks(&self, response: Response<Body>) -> impl Stream<Item = Result<Bytes, ApiError>> + Unpin + use<> {
        let deadline = self.deadline;
        let next = move |mut chunks: BodyDataStream<Body>| async move {
            let chunk = timeout(deadline, chunks.try_next()).await.map_err(|_| ApiError::Timeout)?;
            Ok(chunk.map_err(ApiError::transport)?.map(|chunk| (chunk, chunks)))
        };
        stream::try_unfold(response.into_body().into_data_stream(), next).boxed()
    }

    async fn write(
        &self,
        (verb, method): (&'static str, Method),
        kind: &ApiKind,
        path: &str,
        (content_type, accept): (&str, &str),
        body: String,
    ) -> Result<String, ApiError> {
        // Looking for unknown fields makes the server parse the body twice, only to send a warning.
        let uri = format!("{path}?fieldManager={}&fieldValidation=Ignore", self.manager);
        let request = Request::builder().method(method).uri(uri);
        let request = request.header(header::CONTENT_TYPE, content_type).header(header::ACCEPT, accept);
        self.text(self.open(verb, kind, request.body(body.into_bytes().into())).await?).await
    }

    /// `None` if there is no such object.
    pub async fn get(&self, id: &Id) -> Result<Option<String>, ApiError> {
        match self.open("get", id.kind, Request::get(id.path()).header(header::ACCEPT, JSON).body(Body::empty())).await
        {
            Ok(response) => self.text(response).await.map(Some),
            Err(error) if error.code() == 404 => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// As [`Api::get`], parsed.
    pub async fn get_json(&self, id: &Id) -> Result<Option<Value>, ApiError> {
        self.get(id).await?.map(|text| serde_json::from_str(&text).map_err(ApiError::transport)).transpose()
    }

    pub async fn create(&self, kind: &ApiKind, namespace: &str, body: &Value) -> Result<String, ApiError> {
        self.write(("create", Method::POST), kind, &kind.path(namespace), (JSON, JSON), encode(body)).await
    }

    /// The body's resourceVersion is the precondition.
    pub async fn replace(&self, id: &Id, body: &Value) -> Result<String, ApiError> {
        self.write(("update", Method::PUT), id.kind, &id.path(), (JSON, JSON), encode(body)).await
    }

    pub async fn merge_patch(&self, id: &Id, patch: &Value) -> Result<String, ApiError> {
        let types = ("application/merge-patch+json", JSON);
        self.write(("patch", Method::PATCH), id.kind, &id.path(), types, encode(patch)).await
    }

    /// Replaces the status of the object with this UID, and gives its new version.
    pub(crate) async fn replace_status(&self, id: &Id, uid: &str, status: &str) -> Result<u64, ApiError> {
        // Without the test, a late patch would land on a namesake.
        let test = format!(r#"{{"op":"test","path":"/metadata/uid","value":{}}}"#, Value::from(uid));
        // The status is text already, and is not parsed to be written again.
        let patch = format!(r#"[{test},{{"op":"add","path":"/status","value":{status}}}]"#);
        let (path, types) = (id.path() + "/status", ("application/json-patch+json", METADATA));
        let reply = self.write(("status", Method::PATCH), id.kind, &path, types, patch).await?;
        Parts::split(id.kind, &reply).map(|parts| parts.version).map_err(ApiError::transport)
    }

    /// Deletes the object if it still is as its record says.
    pub(crate) async fn delete(&self, record: &Record) -> Result<(), ApiError> {
        // The UID spares a namesake, and the version an object that has changed hands since the record was made.
        let preconditions =
            Preconditions { uid: Some(record.uid.to_string()), resource_version: Some(record.version.to_string()) };
        let options = encode(&to_json(DeleteOptions {
            propagation_policy: Some("Background".into()),
            preconditions: Some(preconditions),
            ..DeleteOptions::default()
        }));
        let request = Request::delete(record.id.path()).header(header::CONTENT_TYPE, JSON);
        let response = self.open("delete", record.id.kind, request.body(options.into_bytes().into())).await?;
        self.text(response).await.map(drop)
    }

    /// Passes each object in the kind's scope to `each`, as JSON. An empty `namespace` means all.
    pub async fn list(
        &self,
        kind: &'static ApiKind,
        selector: &str,
        namespace: &str,
        each: impl FnMut(&str),
    ) -> Result<(), ApiError> {
        self.list_pages(&self.query(kind, selector, namespace), Freshness::Latest, each).await.map(drop)
    }

    /// Gives the version of the list.
    pub(crate) async fn list_pages(
        &self,
        query: &Query,
        freshness: Freshness,
        mut each: impl FnMut(&str),
    ) -> Result<u64, ApiError> {
        let accept = if query.kind.scope == WatchScope::Metadata { METADATA_LIST } else { JSON };
        let path = query.kind.path(&query.namespace);
        // A server without a cache of the kind still sends pages, and refuses a version beside a page's token.
        let mut next = String::from(if freshness == Freshness::Cached { "&resourceVersion=0" } else { "" });
        loop {
            let request =
                Request::get(format!("{path}?limit={PAGE}{}{next}", query.filter)).header(header::ACCEPT, accept);
            let response = self.open("list", query.kind, request.body(Body::empty())).await?;
            let page = read_page(self.chunks(response), &mut each).await?;
            if page.next.is_empty() {
                return Ok(page.resource_version.parse().unwrap_or(0));
            }
            next = format!("&continue={}", escape(&page.next));
        }
    }

    /// The version that a list would have now.
    pub(crate) async fn current_version(&self, query: &Query) -> Result<u64, ApiError> {
        // With a label selector, the server might search the whole kind for the one item.
        let filter = if matches!(query.kind.scope, WatchScope::Named(..)) { query.filter.as_str() } else { "" };
        let request = Request::get(format!("{}?limit=1{filter}", query.kind.path(&query.namespace)));
        let request = request.header(header::ACCEPT, METADATA_LIST).body(Body::empty());
        let page = read_page(self.chunks(self.open("list", query.kind, request).await?), &mut |_| {}).await?;
        page.resource_version.parse().map_err(ApiError::transport)
    }

    /// The events after `version`, a line each.
    pub(crate) async fn watch(
        &self,
        query: &Query,
        version: u64,
    ) -> Result<impl Stream<Item = Result<String, ApiError>> + Unpin + use<>, ApiError> {
        let accept = if query.kind.scope == WatchScope::Metadata { METADATA } else { JSON };
        let path = query.kind.path(&query.namespace);
        let uri = format!("{path}?watch=true&allowWatchBookmarks=true&resourceVersion={version}{}", query.filter);
        let response = self
            .open("watch", query.kind, Request::get(uri).header(header::ACCEPT, accept).body(Body::empty()))
            .await?;
        let bytes = StreamReader::new(response.into_body().into_data_stream().map_err(std::io::Error::other));
        // Each line gets a buffer of its own. One that is reused would stay as large as the kind's largest object.
        let next = |mut lines: Lines<_>| async move {
            Ok(lines.next_line().await.map_err(ApiError::transport)?.map(|line| (line, lines)))
        };
        Ok(stream::try_unfold(bytes.lines(), next).boxed())
    }
}
