//! Where a server is, as someone typed it.

use std::net::IpAddr;

use reqwest::Url;
use warrant_ledger::{ErrorKind, Result};

pub struct Address {
    /// What comes before `/v1`. A proxy may have given it a path.
    pub server: Url,
    /// Where it was a project's full address.
    pub project: Option<String>,
}

impl Address {
    /// A refusal does not repeat `text`, which could hold a secret.
    pub fn parse(text: &str) -> Result<Self> {
        let refuse = |fault: &str| {
            let help = "Give one such as https://example.org or http://127.0.0.1:8421/v1/projects/NAME. The token goes in WARRANT_TOKEN.";
            ErrorKind::Invalid.with(format!("the server's address {fault}"), help)
        };
        let url =
            Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut server = url.ok_or_else(|| refuse("is not an http:// or https:// address"))?;
        let has_login = !server.username().is_empty() || server.password().is_some();
        if has_login || server.query().is_some() || server.fragment().is_some() {
            return Err(refuse("cannot hold a user name, a password, ? or #"));
        }
        let path = server.path().trim_end_matches('/').to_owned();
        let (prefix, project) = match path.rsplit_once("/v1/projects/") {
            Some((_, name)) if name.contains('/') => {
                return Err(refuse("goes on past its project"));
            }
            Some((prefix, name)) => (prefix, Some(name)),
            None => (
                path.strip_suffix("/v1/projects").or(path.strip_suffix("/v1")).unwrap_or(&path),
                None,
            ),
        };
        let decoded = |name| percent_encoding::percent_decode_str(name).decode_utf8_lossy().into();
        server.set_path(prefix);
        Ok(Self { server, project: project.map(decoded) })
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let number = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || number.is_ok_and(|number| number.to_canonical().is_loopback())
}

/// Whether a network could read what is sent there.
pub fn is_in_the_clear(url: &Url) -> bool {
    url.scheme() == "http" && !is_loopback(url)
}

/// `base`, followed by each of `segments` exactly as it is spelt.
pub fn below(base: &Url, segments: &[&str]) -> Result<Url> {
    // An address drops these however they are escaped, and would then name something else.
    if let Some(name) = segments.iter().find(|segment| matches!(**segment, "" | "." | "..")) {
        return Err(ErrorKind::NotFound
            .with(format!("the server has nothing named {name:?}"), "Check the name."));
    }
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_a_server_and_perhaps_a_project() {
        for (text, server, project) in [
            ("https://a.test", "https://a.test/", None),
            ("https://a.test/v1/projects/", "https://a.test/", None),
            ("https://a.test/w/v1/projects/café/", "https://a.test/w", Some("café")),
        ] {
            let address = Address::parse(text).unwrap();
            assert_eq!((address.server.as_str(), address.project.as_deref()), (server, project));
        }
        for text in
            ["a.test:80", "ftp://a.test", "https://x:y@a.test", "https://a.test/v1/projects/p/runs"]
        {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn only_loopback_and_tls_keep_a_token_off_the_network() {
        let exposed = |text: &str| is_in_the_clear(&text.parse().unwrap());
        for text in ["http://localhost", "http://127.9.0.1:80", "http://[::1]", "https://a.test"] {
            assert!(!exposed(text), "{text}");
        }
        for text in [
            "http://a.test",
            "http://localhost.a.test",
            "http://127.0.0.1.a.test",
            "http://192.0.2.1",
        ] {
            assert!(exposed(text), "{text}");
        }
    }
}
