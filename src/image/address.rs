//! Where a request may be sent on to. Whoever writes a Deployment chooses its registry, and that must
//! not become a way to the services of this machine, or to a cloud's metadata on a link-local address.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scheme {
    Http,
    Https,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Network {
    Loopback,
    LinkLocal,
    Remote,
}

/// A URL, and the only network on which its host is looked for.
#[derive(Clone)]
pub struct Target {
    pub url: Url,
    pub network: Network,
}

/// A name has addresses, but none on the network that it was to be on.
#[derive(Debug, thiserror::Error)]
#[error("its name leads to this machine or to a link-local address")]
pub struct WrongNetwork;

impl Scheme {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Https => "https",
        }
    }
}

impl Network {
    /// `None` if only a lookup can tell.
    pub fn of_url(url: &Url) -> Option<Self> {
        let host = url.host_str()?;
        match host.trim_matches(['[', ']']).parse() {
            Ok(address) => Some(Self::of_address(address)),
            Err(_) => is_localhost(host).then_some(Self::Loopback),
        }
    }

    /// A name is on loopback only if all its addresses are.
    pub async fn of_name(name: &str) -> Self {
        match look_up(name).await {
            Ok(found) if found.iter().all(|it| Self::of_address(it.ip()) == Self::Loopback) => Self::Loopback,
            _ => Self::Remote,
        }
    }

    fn of_address(address: IpAddr) -> Self {
        match address.to_canonical() {
            // A connection to the unspecified address arrives at this machine.
            address if address.is_loopback() || address.is_unspecified() => Self::Loopback,
            IpAddr::V4(address) if address.is_link_local() => Self::LinkLocal,
            IpAddr::V6(address) if address.is_unicast_link_local() => Self::LinkLocal,
            _ => Self::Remote,
        }
    }
}

/// Gives only the addresses on this network. It is asked for each connection, so a name gains nothing
/// by changing its address after it was judged.
impl Resolve for Network {
    fn resolve(&self, name: Name) -> Resolving {
        let network = *self;
        Box::pin(async move {
            let mut found = look_up(name.as_str()).await?;
            found.retain(|it| Self::of_address(it.ip()) == network);
            if found.is_empty() {
                return Err(WrongNetwork.into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

impl Target {
    /// Why this host may not send a request on to `next`, by a redirect or as its token service.
    pub fn check_referral(&self, next: &Self) -> Result<(), &'static str> {
        let may_be_plain = self.url.scheme() == "http" && self.network == next.network;
        match (next.network, next.url.scheme()) {
            (Network::LinkLocal, _) => Err("it refers to a link-local address"),
            (Network::Loopback, _) if self.network != Network::Loopback => Err("it refers to this machine"),
            (_, "https") => Ok(()),
            (_, "http") if may_be_plain => Ok(()),
            (_, "http") => Err("it refers to plain HTTP"),
            _ => Err("it refers to something that is not HTTP"),
        }
    }
}

/// RFC 6761 reserves these names for loopback, though not every system's resolver knows that.
fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

async fn look_up(name: &str) -> io::Result<Vec<SocketAddr>> {
    if is_localhost(name) {
        return Ok(vec![(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()]);
    }
    Ok(tokio::net::lookup_host((name, 0)).await?.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_refer(from: &str, to: &str) -> bool {
        let [from, to] = [from, to].map(|url| {
            let url = url.parse().unwrap();
            Target { network: Network::of_url(&url).unwrap_or(Network::Remote), url }
        });
        from.check_referral(&to).is_ok()
    }

    #[test]
    fn only_loopback_refers_to_loopback_however_it_is_spelt() {
        let names = ["localhost", "LOCALHOST.", "k3d.localhost:5000"];
        let addresses =
            ["127.0.0.2", "2130706433", "0x7f.1", "0.0.0.0", "[::]", "[::1]", "[::ffff:127.0.0.1]"];
        for host in names.into_iter().chain(addresses) {
            assert!(!may_refer("https://a.test", &format!("https://{host}")), "{host}");
            assert!(!may_refer("http://a.test", &format!("http://{host}")), "{host}");
            assert!(may_refer("http://localhost", &format!("http://{host}")), "{host}");
        }
    }

    #[test]
    fn nothing_refers_to_a_link_local_address() {
        for host in ["169.254.0.1", "[fe80::1]", "[::ffff:169.254.0.1]"] {
            for from in ["https://a.test", "http://localhost"] {
                assert!(!may_refer(from, &format!("https://{host}")), "{from} {host}");
            }
        }
    }

    #[test]
    fn plain_http_is_only_from_plain_http_on_the_same_network() {
        assert!(!may_refer("https://a.test", "http://a.test"));
        assert!(!may_refer("https://localhost", "http://localhost"));
        assert!(may_refer("http://mirror.test", "http://storage.test"));
        for host in ["127.0.0.1.a.test", "localhost.a.test", "10.0.0.1"] {
            assert!(!may_refer("http://localhost", &format!("http://{host}")), "{host}");
            assert!(may_refer("https://a.test", &format!("https://{host}")), "{host}");
        }
        assert!(!may_refer("http://localhost", "file:///etc/passwd"));
    }

    #[tokio::test]
    async fn a_lookup_gives_no_address_on_another_network() {
        // The system's lookup takes an address for a name too, so no name server is asked.
        for name in ["127.0.0.1", "169.254.0.1", "a.localhost"] {
            let error = Network::Remote.resolve(name.parse().unwrap()).await.err().unwrap();
            assert!(error.is::<WrongNetwork>(), "{name}");
        }
        assert!(Network::Remote.resolve("192.0.2.1".parse().unwrap()).await.is_ok());
        assert!(Network::Loopback.resolve("192.0.2.1".parse().unwrap()).await.is_err());
        assert_eq!(Network::of_name("127.0.0.1").await, Network::Loopback);
    }
}
