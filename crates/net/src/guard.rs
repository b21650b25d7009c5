//! Which addresses a request may go to when someone other than the operator chose its URL.
//!
//! The ranges are those that IANA's special-purpose registries do not call globally reachable.
//! Nothing here looks up a name or opens a connection.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use ipnet::IpNet;
use url::{Host, Url};

const MAX_URL_BYTES: usize = 2048;

/// A kind of address that is not on the public internet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Loopback,
    Private,
    LinkLocal,
    CarrierNat,
    Unspecified,
    Multicast,
    Reserved,
}

/// Addresses that the operator opens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Allowance {
    Loopback,
    Private,
    Range(IpNet),
}

/// Why a URL is not sent to. It never quotes the URL, which may hold a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the URL is not a whole http or https address")]
    NotHttp,
    #[error("the URL is longer than {MAX_URL_BYTES} bytes")]
    TooLong,
    #[error("the URL holds a user name or a password")]
    Credentials,
    #[error("the URL's host cannot be found")]
    UnknownHost,
    #[error("the URL leads to {0} address, which is not allowed")]
    Address(Scope),
}

/// Lets through the public internet, and what the operator allows.
#[derive(Debug, Clone, Default)]
pub struct Guard {
    allowed: Vec<Allowance>,
}

impl Guard {
    pub fn allowing(allowed: Vec<Allowance>) -> Self {
        Self { allowed }
    }

    pub fn check_address(&self, address: IpAddr) -> Result<(), Refusal> {
        // The system connects to an IPv4-mapped address as it does to the IPv4 one.
        let address = address.to_canonical();
        let translated = behind_gateway(address);
        let Some(scope) = Scope::of(translated.map_or(address, IpAddr::V4)) else { return Ok(()) };
        let opens = |allowance: &Allowance| match allowance {
            Allowance::Range(range) => range.contains(&address),
            // Through a gateway, these would be the gateway's networks and not ours.
            Allowance::Loopback => scope == Scope::Loopback && translated.is_none(),
            Allowance::Private => scope == Scope::Private && translated.is_none(),
        };
        if self.allowed.iter().any(opens) { Ok(()) } else { Err(Refusal::Address(scope)) }
    }

    /// All that can be told without resolving a name. A host that is an address is never resolved,
    /// so it is checked here, however it was spelt.
    pub fn check_url(&self, text: &str) -> Result<Url, Refusal> {
        let url = Url::parse(text).map_err(|_| Refusal::NotHttp)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Refusal::NotHttp);
        }
        if url.as_str().len() > MAX_URL_BYTES {
            return Err(Refusal::TooLong);
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Refusal::Credentials);
        }
        match url.host().ok_or(Refusal::NotHttp)? {
            Host::Ipv4(address) => self.check_address(address.into())?,
            Host::Ipv6(address) => self.check_address(address.into())?,
            Host::Domain(_) => {}
        }
        Ok(url)
    }

    /// Those of a name's addresses that may be connected to, of which there must be one.
    pub fn sift(&self, found: impl IntoIterator<Item = IpAddr>) -> Result<Vec<IpAddr>, Refusal> {
        let (mut open, mut refusal) = (Vec::new(), Refusal::UnknownHost);
        for address in found {
            match self.check_address(address) {
                Ok(()) => open.push(address),
                Err(why) => refusal = why,
            }
        }
        if open.is_empty() { Err(refusal) } else { Ok(open) }
    }
}

impl Scope {
    fn of(address: IpAddr) -> Option<Self> {
        match address {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Option<Self> {
        Some(match address.octets() {
            [0, ..] => Self::Unspecified,
            [127, ..] => Self::Loopback,
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => Self::Private,
            [169, 254, ..] => Self::LinkLocal,
            [100, 64..=127, ..] => Self::CarrierNat,
            [224..=239, ..] => Self::Multicast,
            [192, 0, 0, _] | [192, 88, 99, _] | [198, 18..=19, ..] | [240..=255, ..] => {
                Self::Reserved
            }
            // Azure serves a machine's own configuration from this address in a public range.
            [168, 63, 129, 16] => Self::Reserved,
            _ if address.is_documentation() => Self::Reserved,
            _ => return None,
        })
    }

    fn of_v6(address: Ipv6Addr) -> Option<Self> {
        Some(match address.segments() {
            _ if address.is_unspecified() => Self::Unspecified,
            _ if address.is_loopback() => Self::Loopback,
            // AWS serves a machine's credentials here, and `private` should not open that.
            [0xfd00, 0xec2, ..] => Self::Reserved,
            [0xfc00..=0xfdff, ..] => Self::Private,
            [0xfe80..=0xfebf, ..] => Self::LinkLocal,
            [0xff00..=0xffff, ..] => Self::Multicast,
            // Protocols such as Teredo, and documentation.
            [0x2001, ..=0x1ff | 0xdb8, ..] | [0x3fff, ..=0xfff, ..] => Self::Reserved,
            [0x2000..=0x3fff, ..] => return None,
            _ => Self::Reserved,
        })
    }
}

/// The IPv4 address that a NAT64 (RFC 6052) or 6to4 (RFC 3056) gateway would pass a request on to.
fn behind_gateway(address: IpAddr) -> Option<Ipv4Addr> {
    let IpAddr::V6(address) = address else { return None };
    match address.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some((u32::from(high) << 16 | u32::from(low)).into())
        }
        _ => None,
    }
}

/// With its article.
impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Loopback => "a loopback",
            Self::Private => "a private",
            Self::LinkLocal => "a link-local",
            Self::CarrierNat => "a carrier-grade NAT",
            Self::Unspecified => "an unspecified",
            Self::Multicast => "a multicast",
            Self::Reserved => "a reserved",
        })
    }
}

impl FromStr for Allowance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            "loopback" => Ok(Self::Loopback),
            "private" => Ok(Self::Private),
            range => {
                let range = range.parse().or_else(|_| range.parse::<IpAddr>().map(IpNet::from));
                let help = "write loopback, private, an address, or a range such as 10.1.0.0/16";
                range.map(Self::Range).map_err(|_| help)
            }
        }
    }
}
