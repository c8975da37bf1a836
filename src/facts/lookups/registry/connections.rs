//! HTTP clients that connect no further inside the network than they are told.

use std::{collections::HashMap, net::SocketAddr, time::Duration};

use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use reqwest::{
    Client, Request, Response,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use tokio::{net::lookup_host, time::Instant};
use url::{Origin, Url};

use super::{DEADLINE, failure::Failure, policy::literal_address, zone::Zone};

pub const USER_AGENT: &str = concat!("skiperator/", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Route {
    Direct { limit: Zone },
    Proxy,
}

/// Tenants choose the servers, and the HTTP client bounds its idle connections only for each. Connections to further
/// servers are closed after one request.
const MAX_POOLED_SERVERS: usize = 8;
const MAX_IDLE_PER_SERVER: usize = 4;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Reuse {
    Pooled,
    Never,
}

pub struct Connections {
    proxies: Matcher,
    /// Each route has its own pool, so a connection made under one limit is never reused under a stricter one.
    clients: Mutex<HashMap<(Route, Reuse), Client>>,
    /// The servers that may have idle connections, each with the time of its last request.
    pooled: Mutex<HashMap<(Route, Origin), Instant>>,
}

impl Connections {
    pub fn new(proxies: Matcher) -> Self {
        Self { proxies, clients: Mutex::default(), pooled: Mutex::default() }
    }

    /// Follows no redirect. Also gives the zone that the answer is known to have come from.
    pub async fn send(&self, request: Request, limit: Zone) -> Result<(Response, Zone), Failure> {
        let url = request.url();
        let uri = url.as_str().parse().map_err(|_| Failure::Malformed)?;
        let (response, peer) = if self.proxies.intercept(&uri).is_some() {
            check_name_for_proxy(url, limit).await?;
            // The connection's address is the proxy's, which would make every registry look private.
            let peer = literal_address(url);
            (self.client(Route::Proxy, url)?.execute(request).await?, peer)
        } else {
            let response = self.client(Route::Direct { limit }, url)?.execute(request).await?;
            let peer = response.remote_addr().map(|address| address.ip());
            (response, peer)
        };
        Ok((response, peer.map_or(Zone::Public, Zone::of)))
    }

    fn reuse(&self, route: Route, url: &Url) -> Reuse {
        let (mut pooled, server) = (self.pooled.lock(), (route, url.origin()));
        pooled.retain(|_, last_request| last_request.elapsed() < DEADLINE + IDLE_TIMEOUT);
        if pooled.len() >= MAX_POOLED_SERVERS && !pooled.contains_key(&server) {
            return Reuse::Never;
        }
        pooled.insert(server, Instant::now());
        Reuse::Pooled
    }

    fn client(&self, route: Route, url: &Url) -> Result<Client, Failure> {
        let reuse = self.reuse(route, url);
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&(route, reuse)) {
            return Ok(client.clone());
        }
        let builder = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            // A connection that loses the race against an idle one goes on being made after its lookup has ended.
            .connect_timeout(DEADLINE)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(if reuse == Reuse::Pooled { MAX_IDLE_PER_SERVER } else { 0 });
        let builder = match route {
            Route::Direct { limit } => builder.no_proxy().dns_resolver(LimitedResolver { limit }),
            Route::Proxy => builder,
        };
        let client = builder.build().map_err(|error| Failure::Tls(error.to_string()))?;
        clients.insert((route, reuse), client.clone());
        Ok(client)
    }
}

/// A proxy resolves the name itself and may pick any of its addresses. A name that does not resolve here is left to
/// the proxy, because clusters behind one often have no outside DNS.
async fn check_name_for_proxy(url: &Url, limit: Zone) -> Result<(), Failure> {
    if limit < Zone::Reserved
        && let Some(name) = url.domain()
        && let Ok(mut addresses) = lookup_host((name, 0)).await
        && addresses.any(|address| Zone::of(address.ip()) > limit)
    {
        return Err(Failure::PrivateDestination);
    }
    Ok(())
}

/// Checks the very addresses that the connection uses, so a name cannot change between the check and the call.
struct LimitedResolver {
    limit: Zone,
}

impl Resolve for LimitedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let limit = self.limit;
        Box::pin(async move {
            let addresses = addresses_within(limit, lookup_host((name.as_str(), 0)).await?)?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

fn addresses_within(limit: Zone, addresses: impl Iterator<Item = SocketAddr>) -> Result<Vec<SocketAddr>, Failure> {
    let allowed: Vec<_> = addresses.filter(|address| Zone::of(address.ip()) <= limit).collect();
    if allowed.is_empty() { Err(Failure::PrivateDestination) } else { Ok(allowed) }
}

/// Stops reading at `max_bytes`, whatever length the server announced.
pub async fn read_chunks(mut response: Response, max_bytes: usize, mut take: impl FnMut(&[u8])) -> Result<(), Failure> {
    let mut bytes = 0;
    while let Some(chunk) = response.chunk().await? {
        bytes += chunk.len();
        if bytes > max_bytes {
            return Err(Failure::TooLarge { max_bytes });
        }
        take(&chunk);
    }
    Ok(())
}

pub async fn read_body(response: Response, max_bytes: usize) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    read_chunks(response, max_bytes, |chunk| body.extend_from_slice(chunk)).await?;
    Ok(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn connections_are_kept_to_a_few_servers_at_a_time() {
        let connections = Connections::new(Matcher::builder().build());
        let reuse = |host: usize| connections.reuse(Route::Proxy, &format!("https://r{host}.example").parse().unwrap());
        assert!((0..MAX_POOLED_SERVERS).all(|host| reuse(host) == Reuse::Pooled));
        assert_eq!([reuse(MAX_POOLED_SERVERS), reuse(0)], [Reuse::Never, Reuse::Pooled]);
        tokio::time::advance(DEADLINE + IDLE_TIMEOUT).await;
        assert_eq!(reuse(MAX_POOLED_SERVERS), Reuse::Pooled);
    }

    #[test]
    fn a_public_address_does_not_carry_a_private_one_of_the_same_name_through() {
        let [private, public] = ["10.0.0.1:0", "203.0.113.7:0"].map(|address| address.parse().unwrap());
        assert_eq!(addresses_within(Zone::Public, [private, public].into_iter()), Ok(vec![public]));
        assert_eq!(addresses_within(Zone::Private, [private, public].into_iter()), Ok(vec![private, public]));
        assert_eq!(addresses_within(Zone::Public, [private].into_iter()), Err(Failure::PrivateDestination));
    }
}
