//! Gateway API's kinds. A field that the API server would default is always given.

use serde::Serialize;

specs! {
    HttpRouteSpec => HTTP_ROUTE,
    ListenerSetSpec => LISTENER_SET,
    ReferenceGrantSpec => REFERENCE_GRANT,
}

parts! {
    pub struct ParentReference {
        pub group: &'static str,
        pub kind: &'static str,
        pub name: String,
        pub namespace: Option<String>,
        pub section_name: Option<&'static str>,
    }

    pub struct ListenerSetSpec {
        pub parent_ref: ParentReference,
        pub listeners: Vec<Listener>,
    }

    pub struct Listener {
        pub name: &'static str,
        pub port: u16,
        pub protocol: &'static str,
        pub hostname: String,
        pub allowed_routes: AllowedRoutes,
        pub tls: Option<ListenerTls>,
    }

    pub struct AllowedRoutes {
        pub namespaces: RouteNamespaces,
    }

    pub struct RouteNamespaces {
        pub from: RoutesFrom,
    }

    pub struct ListenerTls {
        pub mode: &'static str,
        pub certificate_refs: Vec<CertificateReference>,
    }

    pub struct CertificateReference {
        pub group: &'static str,
        pub kind: &'static str,
        pub name: String,
        pub namespace: Option<&'static str>,
    }

    pub struct ReferenceGrantSpec {
        pub from: Vec<GrantFrom>,
        pub to: Vec<GrantTo>,
    }

    pub struct GrantFrom {
        pub group: &'static str,
        pub kind: &'static str,
        pub namespace: String,
    }

    pub struct GrantTo {
        pub group: &'static str,
        pub kind: &'static str,
        pub name: String,
    }

    pub struct HttpRouteSpec {
        pub parent_refs: Vec<ParentReference>,
        pub hostnames: Vec<String>,
        pub rules: Vec<RouteRule>,
    }

    pub struct RouteRule {
        pub name: Option<String>,
        pub matches: Vec<RouteMatch>,
        pub filters: Vec<RouteFilter>,
        pub backend_refs: Vec<Backend>,
    }

    pub struct RouteMatch {
        pub path: PathMatch,
    }

    pub struct Backend {
        pub group: &'static str,
        pub kind: &'static str,
        pub name: String,
        pub port: i64,
        pub weight: u32,
    }

    pub struct RequestRedirect {
        pub scheme: &'static str,
        pub status_code: u16,
    }

    pub struct PathMatch {
        pub r#type: &'static str,
        pub value: String,
    }
}

/// Whose routes a listener accepts.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub enum RoutesFrom {
    /// Those in its own namespace.
    #[default]
    Same,
    All,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum RouteFilter {
    RequestRedirect {
        request_redirect: RequestRedirect,
    },
    #[serde(rename = "URLRewrite")]
    UrlRewrite {
        url_rewrite: UrlRewrite,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct UrlRewrite {
    pub path: PathModifier,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum PathModifier {
    ReplacePrefixMatch { replace_prefix_match: &'static str },
}

impl RouteMatch {
    pub fn prefix(prefix: &str) -> Self {
        Self { path: PathMatch { r#type: "PathPrefix", value: prefix.into() } }
    }
}
