//! Finding addresses in text.

use std::net::Ipv4Addr;

use crate::syntax::names;

/// What ends an address in a list, a flag, a script or a configuration file.
const SEPARATORS: &str = ",;=\"'`()[]{}<>|&\\";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// In lower case, as is the host.
    pub scheme: Option<String>,
    pub host: String,
    /// As written, or else the scheme's.
    pub port: Option<i32>,
}

impl Address {
    /// Neither a scheme nor a port says that it is an address.
    pub fn is_bare(&self) -> bool {
        self.scheme.is_none() && self.port.is_none()
    }
}

/// URLs, `host:port` and names under `.svc` anywhere in the text. A bare name counts only as all of the text, of a
/// flag's value, or of an item of a list.
pub fn find(text: &str) -> Vec<Address> {
    let value = text.strip_prefix('-').and_then(|flag| flag.split_once('=')).map_or(text, |(_, value)| value);
    let items: std::collections::HashSet<_> = value.split(',').map(str::trim).collect();
    let words = text.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c));
    let is_meant = |word: &str, address: &Address| {
        !address.is_bare() || address.host.split('.').skip(1).any(|label| label == "svc") || items.contains(word)
    };
    words.filter_map(|word| parse(word).filter(|address| is_meant(word, address))).collect()
}

fn parse(word: &str) -> Option<Address> {
    let (scheme, rest) = match word.split_once("://") {
        // gRPC's `dns:///host:port`.
        Some(("dns", rest)) => (None, rest.trim_start_matches('/')),
        // Of `jdbc:postgresql`, the last part.
        Some((scheme, rest)) => (scheme.rsplit(':').next().map(str::to_ascii_lowercase), rest),
        None => (None, word),
    };
    let authority = rest.split(['/', '?', '#']).next()?;
    // An unescaped `/` in a password would make the user's name look like the host.
    let authority = match rest.rsplit_once('@') {
        Some((before, after))
            if authority.contains('@') || (before.contains(':') && split_port(authority).is_none()) =>
        {
            after.split(['/', '?', '#']).next()?
        }
        _ => authority,
    };
    let (host, port) = split_port(authority)?;
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    let is_elsewhere = match host.parse::<Ipv4Addr>() {
        Ok(ip) => !ip.is_loopback() && !ip.is_unspecified(),
        Err(_) => names::is_hostname(&host) && host != "localhost",
    };
    let port = port.or_else(|| default_port(scheme.as_deref().filter(|_| !authority.contains(':'))?));
    is_elsewhere.then_some(Address { scheme, host, port })
}

/// A port that is a variable is unknown.
fn split_port(authority: &str) -> Option<(&str, Option<i32>)> {
    match authority.split_once(':') {
        None => Some((authority, None)),
        Some((host, port)) if port.starts_with('$') => Some((host, None)),
        Some((host, port)) => Some((host, Some(port.parse::<u16>().ok().filter(|port| *port > 0)?.into()))),
    }
}

fn default_port(scheme: &str) -> Option<i32> {
    Some(match scheme {
        "http" | "ws" => 80,
        "https" | "wss" => 443,
        "postgres" | "postgresql" => 5432,
        "mysql" | "mariadb" => 3306,
        "redis" | "rediss" => 6379,
        "mongodb" => 27017,
        "amqp" => 5672,
        "amqps" => 5671,
        "nats" => 4222,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_found_as_programs_take_them() {
        let cases: &[(&str, &[&str])] = &[
            ("cart:7070", &["cart:7070"]),
            ("cart", &["cart"]),
            ("--backend=cart", &["cart"]),
            ("a:1, b:2,c", &["a:1", "b:2", "c"]),
            ("HTTP://Cart/items?next=1", &["cart:80"]),
            ("http://cart:${PORT}/items", &["cart"]),
            ("dns:///cart.shop:7070", &["cart.shop:7070"]),
            ("jdbc:postgresql://db/orders", &["db:5432"]),
            ("amqp://user:p/w@queue:5673/", &["queue:5673"]),
            ("https://example.com/@someone", &["example.com:443"]),
            ("user:secret@tcp(db:3306)/orders", &["db:3306"]),
            ("until nc -z db.shop.svc.cluster.local. 5432; do sleep 1; done", &["db.shop.svc.cluster.local"]),
            ("proxy_pass http://cart:8080;", &["cart:8080"]),
            ("the cart is full", &[]),
            ("0.0.0.0:80 localhost:80 http://127.0.0.1 :80 12:30 cart:70000 file:///etc", &[]),
        ];
        for (text, expected) in cases {
            let show = |it: Address| it.port.map_or(it.host.clone(), |port| format!("{}:{port}", it.host));
            assert_eq!(find(text).into_iter().map(show).collect::<Vec<_>>(), *expected, "{text}");
        }
    }
}
