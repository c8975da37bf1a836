//! Where a registry may send the operator, by naming a token service or by a redirect.
//!
//! A tenant chooses the registry, and the registry is handed whatever token the token service returns. Unchecked, that
//! would let a tenant collect tokens from servers that only the operator can reach.

use std::net::IpAddr;

use url::{Host, Url};

use super::{failure::Failure, zone::Zone};

pub struct Policy<'a> {
    pub registry: Url,
    /// Taken from the connection on which the registry answered. A lookup of its name would prove nothing, since
    /// whoever owns the name can answer each lookup differently.
    pub registry_zone: Zone,
    /// The hosts of `--private-token-service`.
    pub private_hosts: &'a [String],
}

impl Policy<'_> {
    /// The innermost zone in which a connection for `url` may end.
    pub fn zone_limit(&self, url: &Url) -> Result<Zone, Failure> {
        let scheme_is_safe = url.scheme() == "https" || url.scheme() == self.registry.scheme();
        if !scheme_is_safe {
            return Err(Failure::InsecureDestination);
        }
        // reqwest would send these as a login.
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Failure::Malformed);
        }
        // Pointing the registry's own name at another server gains nothing: that server has no certificate for it.
        if url.origin() == self.registry.origin() || self.is_listed(url) {
            return Ok(Zone::Reserved);
        }
        // An address in a URL never passes through the resolver.
        match literal_address(url) {
            Some(address) if Zone::of(address) == Zone::Public => Ok(Zone::Public),
            Some(_) => Err(Failure::PrivateDestination),
            None if url.host() == self.registry.host() => Ok(Zone::Private),
            None if self.private_hosts.is_empty() => Ok(self.registry_zone.min(Zone::Private)),
            None => Ok(Zone::Public),
        }
    }

    fn is_listed(&self, url: &Url) -> bool {
        let (Some(host), Some(port)) = (url.host_str(), url.port_or_known_default()) else { return false };
        let with_port = format!("{host}:{port}");
        self.private_hosts
            .iter()
            .any(|listed| listed.eq_ignore_ascii_case(host) || listed.eq_ignore_ascii_case(&with_port))
    }
}

pub fn literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Failure::*, Zone::*, *};

    fn limit(registry: &str, registry_zone: Zone, listed: &[&str], url: &str) -> Result<Zone, Failure> {
        let private_hosts = &Vec::from_iter(listed.iter().map(ToString::to_string));
        Policy { registry: registry.parse().unwrap(), registry_zone, private_hosts }.zone_limit(&url.parse().unwrap())
    }

    #[test]
    fn a_public_registry_leads_only_to_public_addresses() {
        let limit = |url: &str| limit("https://r.example", Public, &[], url);
        assert_eq!(limit("https://auth.example/token"), Ok(Public));
        assert_eq!(limit("https://203.0.113.7/token"), Ok(Public));
        for host in ["10.0.0.1", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:10.0.0.1]", "0", "169.254.169.254"] {
            assert_eq!(limit(&format!("https://{host}/token")), Err(PrivateDestination), "{host}");
        }
        assert_eq!(limit("https://user:password@auth.example"), Err(Malformed));
    }

    #[test]
    fn a_private_registry_leads_to_private_names_and_no_further() {
        let limit = |zone, url| limit("https://r.example", zone, &[], url);
        for zone in [Private, Loopback, Reserved] {
            assert_eq!(limit(zone, "https://auth.example"), Ok(Private));
            for url in ["https://10.0.0.1", "https://127.0.0.1", "https://169.254.169.254"] {
                assert_eq!(limit(zone, url), Err(PrivateDestination));
            }
        }
    }

    #[test]
    fn the_registrys_own_origin_may_be_anywhere_and_its_name_may_be_private() {
        assert_eq!(limit("https://r.example:5050", Public, &[""], "https://r.example/jwt/auth"), Ok(Private));
        assert_eq!(limit("https://10.0.0.1", Private, &[], "https://10.0.0.1:8443"), Err(PrivateDestination));
        assert_eq!(limit("https://10.0.0.1", Public, &[], "https://10.0.0.1/token"), Ok(Reserved));
    }

    #[test]
    fn a_list_of_private_hosts_admits_those_and_no_others() {
        let limit = |zone, url| limit("https://r.example", zone, &["Auth.example", "10.0.0.1:443"], url);
        assert_eq!(limit(Public, "https://auth.example:8443"), Ok(Reserved));
        assert_eq!(limit(Public, "https://10.0.0.1"), Ok(Reserved));
        assert_eq!(limit(Private, "https://10.0.0.1:8443"), Err(PrivateDestination));
        assert_eq!(limit(Private, "https://other.example"), Ok(Public));
    }

    #[test]
    fn only_a_plain_http_registry_leads_to_plain_http() {
        for url in ["http://auth.example", "http://r.example", "ftp://auth.example", "file:///token"] {
            assert_eq!(limit("https://r.example", Private, &["auth.example"], url), Err(InsecureDestination), "{url}");
        }
        for url in ["http://auth.example", "https://auth.example"] {
            assert_eq!(limit("http://r.example", Public, &[], url), Ok(Public), "{url}");
        }
    }
}
