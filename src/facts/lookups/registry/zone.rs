//! How far inside the network an address is.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;

/// From the outside in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Zone {
    Public,
    Private,
    Loopback,
    /// Link-local, unspecified and multicast addresses, and the clouds' metadata services.
    Reserved,
}

/// The first range that holds an address decides.
const RANGES: &[(&str, Zone)] = &[
    // Metadata services that are not link-local: Alibaba's, Azure's, Amazon's and Google's.
    ("100.100.100.200/32", Zone::Reserved),
    ("168.63.129.16/32", Zone::Reserved),
    ("fd00:ec2::/32", Zone::Reserved),
    ("fd20:ce::254/128", Zone::Reserved),
    ("0.0.0.0/8", Zone::Reserved),
    ("169.254.0.0/16", Zone::Reserved),
    ("192.0.0.0/24", Zone::Reserved),
    ("224.0.0.0/4", Zone::Reserved),
    ("255.255.255.255/32", Zone::Reserved),
    ("127.0.0.0/8", Zone::Loopback),
    ("::1/128", Zone::Loopback),
    ("10.0.0.0/8", Zone::Private),
    ("172.16.0.0/12", Zone::Private),
    ("192.168.0.0/16", Zone::Private),
    ("fc00::/7", Zone::Private),
    // Not routed on the internet, so clusters take them for pods and Services.
    ("100.64.0.0/10", Zone::Private),
    ("198.18.0.0/15", Zone::Private),
    ("240.0.0.0/4", Zone::Private),
    ("0.0.0.0/0", Zone::Public),
    ("2000::/3", Zone::Public),
];

impl Zone {
    pub fn of(address: IpAddr) -> Self {
        static PARSED: LazyLock<Vec<(IpNet, Zone)>> = LazyLock::new(|| {
            RANGES.iter().map(|(range, zone)| (range.parse().expect("a valid range"), *zone)).collect()
        });
        let address = unwrap_ipv4(address);
        PARSED.iter().find(|(range, _)| range.contains(&address)).map_or(Self::Reserved, |(_, zone)| *zone)
    }
}

/// A mapped or NAT64 address leads to the IPv4 address in its last four bytes.
fn unwrap_ipv4(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        _ => address.to_canonical(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_zone_however_it_is_written() {
        let cases = [
            (Zone::Public, "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::203.0.113.7"),
            (Zone::Private, "10.0.0.1 172.31.255.255 192.168.0.1 100.64.0.1 240.0.0.1 fd12::1 64:ff9b::10.0.0.1"),
            (Zone::Loopback, "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1"),
            (Zone::Reserved, "0.0.0.0 :: 169.254.169.254 ::ffff:169.254.169.254 fe80::1 224.0.0.1 ff02::1 ::10.0.0.1"),
            (Zone::Reserved, "100.100.100.200 168.63.129.16 fd00:ec2::254 fd20:ce::254 255.255.255.255"),
        ];
        for (zone, addresses) in cases {
            for address in addresses.split(' ') {
                assert_eq!(Zone::of(address.parse().unwrap()), zone, "{address}");
            }
        }
    }
}
