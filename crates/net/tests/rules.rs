//! The guard and the pauses as pure functions. Nothing here resolves a name or sends anything.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use warrant_net::{Allowance, Backoff, Guard, Refusal, Scope};

const CLOSED: &[(Scope, &str)] = &[
    (Scope::Loopback, "127.0.0.1 127.255.255.255 ::1"),
    (
        Scope::Private,
        "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.1 fc00:: fdff::1",
    ),
    (Scope::LinkLocal, "169.254.0.0 169.254.169.254 fe80::1 febf::1"),
    (Scope::CarrierNat, "100.64.0.0 100.127.255.255"),
    (Scope::Unspecified, "0.0.0.0 0.255.255.255 ::"),
    (Scope::Multicast, "224.0.0.0 239.255.255.255 ff02::1"),
    (Scope::Reserved, "192.0.0.8 192.0.2.1 192.88.99.1 198.18.0.0 198.19.255.255 198.51.100.1"),
    (Scope::Reserved, "203.0.113.1 240.0.0.0 255.255.255.255 168.63.129.16 fd00:ec2::254"),
    (Scope::Reserved, "::127.0.0.1 ::ffff:0:7f00:1 64:ff9b:1::1 100::1 2001::1 2001:1ff::1"),
    (Scope::Reserved, "2001:db8::1 3fff::1 4000::1 fec0::1"),
];
/// Mostly the neighbours of closed ranges.
const PUBLIC: &str = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 \
    128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 \
    198.17.255.255 198.20.0.0 223.255.255.255 2001:200::1 2606:4700::1";

fn addresses(list: &str) -> Vec<IpAddr> {
    list.split_whitespace().map(|text| text.parse().unwrap()).collect()
}

/// An address, and for IPv4 its mapped, NAT64 and 6to4 forms.
fn forms(address: IpAddr) -> Vec<IpAddr> {
    let IpAddr::V4(v4) = address else { return vec![address] };
    let bits = u128::from(v4.to_bits());
    let within = [0xffff << 32 | bits, 0x64_ff9b << 96 | bits, 0x2002 << 112 | bits << 80 | 1];
    within.map(|bits| Ipv6Addr::from(bits).into()).into_iter().chain([address]).collect()
}

fn allowing(allowances: &str) -> Guard {
    Guard::allowing(allowances.split(' ').map(|text| text.parse().unwrap()).collect())
}

#[test]
fn only_the_public_internet_is_open_in_any_form() {
    let guard = Guard::default();
    for &(scope, list) in CLOSED {
        for address in addresses(list).into_iter().flat_map(forms) {
            assert_eq!(guard.check_address(address), Err(Refusal::Address(scope)), "{address}");
        }
    }
    for address in addresses(PUBLIC).into_iter().flat_map(forms) {
        assert_eq!(guard.check_address(address), Ok(()), "{address}");
    }
}

#[test]
fn an_allowance_opens_what_it_names_and_no_more() {
    for (allowances, open, closed) in [
        ("loopback", "127.0.0.2 ::1 ::ffff:127.0.0.1", "10.0.0.1 0.0.0.0 64:ff9b::127.0.0.1"),
        ("private", "10.0.0.1 fd12::1", "127.0.0.1 169.254.169.254 fd00:ec2::254 2002:a00:1::"),
        ("10.1.0.0/16 fe80::7", "10.1.255.255 ::ffff:10.1.0.1 fe80::7", "10.2.0.0 fe80::8"),
    ] {
        let sifted = allowing(allowances).sift([addresses(closed), addresses(open)].concat());
        assert_eq!(sifted, Ok(addresses(open)), "{allowances}");
    }
    for slip in ["", "all", "10.0.0.0/33", "localhost"] {
        assert!(slip.parse::<Allowance>().is_err(), "{slip}");
    }
}

#[test]
fn a_name_needs_one_open_address() {
    let guard = Guard::default();
    assert_eq!(guard.sift([Ipv4Addr::LOCALHOST.into()]), Err(Refusal::Address(Scope::Loopback)));
    assert_eq!(guard.sift([]), Err(Refusal::UnknownHost));
}

#[test]
fn a_url_is_judged_by_what_it_means() {
    let refusal = |url: &str| Guard::default().check_url(url).err();
    for host in ["127.1", "2130706433", "0x7f.1", "0177.0.0.1.", "%31%32%37.1", "[::ffff:7f00:1]"] {
        let url = format!("http://{host}/");
        assert_eq!(refusal(&url), Some(Refusal::Address(Scope::Loopback)), "{url}");
    }
    for url in ["", "hooks.invalid/a", "file:///a", "ftp://hooks.invalid/", "http://"] {
        assert_eq!(refusal(url), Some(Refusal::NotHttp), "{url}");
    }
    for url in ["https://ada@hooks.invalid/", "https://:word@hooks.invalid/"] {
        assert_eq!(refusal(url), Some(Refusal::Credentials), "{url}");
    }
    let long = format!("https://hooks.invalid/{}", "a".repeat(2048));
    assert_eq!(refusal(&long), Some(Refusal::TooLong));
    assert_eq!(refusal("https://hooks.invalid:8443/a?b=c"), None);
}

#[test]
fn pauses_double_to_a_cap_unless_more_is_asked_for() {
    let seconds = Duration::from_secs;
    let backoff =
        Backoff { first: seconds(4), longest: seconds(60), longest_requested: seconds(90) };
    for (failures, most) in [(1, 4), (2, 8), (4, 32), (5, 60), (u32::MAX, 60)] {
        let pause = backoff.pause(failures, Some(seconds(1)));
        assert!((seconds(most) * 3 / 4..=seconds(most)).contains(&pause), "{failures}: {pause:?}");
    }
    assert!((0..20).any(|_| backoff.pause(1, None) != backoff.pause(1, None)));
    assert_eq!(backoff.pause(1, Some(seconds(70))), seconds(70));
    assert_eq!(backoff.pause(1, Some(Duration::MAX)), seconds(90));
}
