//! Requests, sent by `curl` from here or from a pod.

use std::{fmt, process::Command};

use serde_json::Value;

use crate::mesh;

/// Ends each reply in curl's output.
const MARK: &str = "@@reply ";

/// Where requests come from, where they go, and what they carry.
#[derive(Clone)]
pub struct Client {
    /// The namespace and Application whose pod sends them.
    pod: Option<(String, String)>,
    origin: String,
    options: Vec<String>,
    description: String,
}

#[derive(Clone, Debug)]
pub struct Reply {
    /// 0 if nothing answered.
    pub status: u16,
    /// What the echo server saw, or `Null` if the request did not reach one.
    pub echo: Value,
    /// A redirect's target, curl's error, or a proxy's own words.
    pub remark: String,
}

impl Client {
    /// HTTPS through the external gateway.
    pub fn ingress(host: &str) -> Self {
        Self::direct(&format!("https://{host}")).option("--cacert", &mesh().ca).at(&mesh().external)
    }

    /// Plain HTTP through the external gateway.
    pub fn plain_ingress(host: &str) -> Self {
        Self::direct(&format!("http://{host}")).at(&mesh().external)
    }

    pub(crate) fn direct(origin: &str) -> Self {
        Self { pod: None, origin: origin.into(), options: Vec::new(), description: origin.into() }
    }

    pub(crate) fn in_pod(namespace: &str, app: &str, origin: &str) -> Self {
        let pod = Some((namespace.into(), app.into()));
        Self { pod, description: format!("from {app}: {origin}"), ..Self::direct(origin) }
    }

    /// Connects to this address, whatever the host resolves to.
    pub fn at(&self, address: &str) -> Self {
        let mut client = self.clone();
        // curl takes the first that matches.
        client.options.splice(0..0, ["--connect-to".into(), format!("::{address}:")]);
        client
    }

    pub fn bearer(&self, token: &str) -> Self {
        self.option("--header", &format!("Authorization: Bearer {token}")).noting("a token in the header")
    }

    pub fn cookie(&self, token: &str) -> Self {
        self.option("--header", &format!("Cookie: BearerToken={token}")).noting("a token in the cookie")
    }

    /// Opens a connection for each request. Otherwise a series of requests shares one.
    pub fn reconnecting(&self) -> Self {
        let mut client = self.option("--header", "Connection: close").noting("new connections");
        client.options.push("--http1.1".into());
        client
    }

    /// Speaks HTTP/2 from the first byte, also without TLS.
    pub fn http2(&self) -> Self {
        let mut client = self.clone().noting("HTTP/2");
        client.options.push("--http2-prior-knowledge".into());
        client
    }

    /// Spaces a series of requests out, at a rate such as `10/s` or `3/m`.
    pub fn paced(&self, rate: &str) -> Self {
        self.option("--rate", rate)
    }

    /// Waits longer for a reply than the few seconds after which a request counts as dropped by a NetworkPolicy.
    pub fn patient(&self) -> Self {
        self.option("--max-time", "20")
    }

    pub fn option(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.options.extend([name.into(), value.into()]);
        client
    }

    fn noting(mut self, note: &str) -> Self {
        self.description = format!("({note}) {}", self.description);
        self
    }

    pub fn get(&self, path: &str) -> Reply {
        self.get_all(&[path]).remove(0)
    }

    /// One reply for each path. If curl itself could not run, that is a panic and never a refusal.
    pub fn get_all(&self, paths: &[impl AsRef<str>]) -> Vec<Reply> {
        let mut command = self.curl();
        command.args(["--disable", "--silent", "--path-as-is", "--globoff", "--noproxy", "*", "--max-time", "4"]);
        command.arg("--write-out").arg(format!("\\n{MARK}%{{http_code}} %{{redirect_url}}%{{errormsg}}\\n"));
        command.args(&self.options).args(paths.iter().map(|path| format!("{}{}", self.origin, path.as_ref())));
        let output = command.output().unwrap_or_else(|error| panic!("could not start {command:?}: {error}"));
        let replies = parse(&String::from_utf8_lossy(&output.stdout));
        assert!(replies.len() == paths.len(), "could not send {self}: {}", String::from_utf8_lossy(&output.stderr));
        replies
    }

    fn curl(&self) -> Command {
        let Some((namespace, app)) = &self.pod else { return Command::new("curl") };
        let mut command = Command::new("kubectl");
        command.args(["exec", "-n", namespace, &format!("deployment/{app}"), "-c", app, "--", "curl"]);
        command
    }
}

fn parse(output: &str) -> Vec<Reply> {
    let (mut replies, mut body) = (Vec::new(), String::new());
    for line in output.lines() {
        let Some((status, remark)) = line.strip_prefix(MARK).and_then(|rest| rest.split_once(' ')) else {
            body.push_str(line);
            continue;
        };
        let body = std::mem::take(&mut body);
        let echo = serde_json::from_str::<Value>(&body).ok().filter(|echo| echo["pod"].is_string());
        let remark = if echo.is_some() { remark.into() } else { format!("{remark}{body}") };
        replies.push(Reply { status: status.parse().unwrap_or(0), echo: echo.unwrap_or_default(), remark });
    }
    replies
}

impl Reply {
    pub fn is_served(&self) -> bool {
        self.status == 200 && self.reached_backend()
    }

    pub fn reached_backend(&self) -> bool {
        !self.echo.is_null()
    }

    pub fn pod(&self) -> &str {
        self.echo["pod"].as_str().unwrap_or_default()
    }

    /// A header of the request as the backend got it, named as in `X-Forwarded-For`.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.echo["headers"][name][0].as_str()
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.status {
            status if self.reached_backend() => {
                write!(f, "{status} from {}:{} as {}", self.pod(), self.echo["port"], self.echo["path"])
            }
            0 => write!(f, "no answer ({})", self.remark),
            status => write!(f, "{status} ({})", self.remark),
        }
    }
}
