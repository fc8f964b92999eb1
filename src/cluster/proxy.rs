//! Which proxy reaches a server, by Go's rules, since those are what kubectl follows.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use itertools::Itertools;

/// `configured` is the kubeconfig's `proxy-url`, which `NO_PROXY` does not override.
pub fn choose(
    configured: Option<&str>,
    server: &Uri,
    env: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, String> {
    let env = |name: &str| {
        [name.to_owned(), name.to_lowercase()].iter().filter_map(|name| env(name)).find(|v| !v.is_empty())
    };
    let variable = if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
    let from_env = if is_exempt(server, &env("NO_PROXY").unwrap_or_default()) { None } else { env(variable) };
    let Some(proxy) = configured.filter(|url| !url.is_empty()).map(String::from).or(from_env) else {
        return Ok(None);
    };
    let url = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    // The URL may hold a password, so it is not quoted.
    url.parse().map(Some).map_err(|error| format!("the proxy's address is not a URL: {error}"))
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let port = format!(":{}", server.port_u16().unwrap_or(443));
    let entries = || no_proxy.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    let hosts =
        entries().map(|entry| entry.strip_suffix(&port).unwrap_or(entry).trim_start_matches('*')).join(",");
    host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
        || entries().contains("*")
        || Matcher::builder().all("http://proxy").no(hosts).build().intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_proxied(configured: Option<&str>, server: &str, no_proxy: &str) -> bool {
        let env = |name: &str| match name {
            "https_proxy" => Some("proxy.test:3128".into()),
            "NO_PROXY" => Some(no_proxy.into()),
            _ => None,
        };
        choose(configured, &server.parse().unwrap(), env).unwrap().is_some()
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for exempting in ["corp.test", ".corp.test,", "*.corp.test", "x, api.corp.test:6443", "*"] {
            assert!(!is_proxied(None, "https://api.corp.test:6443", exempting), "{exempting}");
        }
        for other in ["", "orp.test", "api.corp.test:443"] {
            assert!(is_proxied(None, "https://api.corp.test:6443", other), "{other}");
        }
        assert!(!is_proxied(None, "https://10.1.2.3", "10.0.0.0/8"));
    }

    #[test]
    fn loopback_is_proxied_only_by_the_kubeconfig() {
        assert!(!is_proxied(None, "https://127.0.0.1:6443", ""));
        assert!(is_proxied(Some("socks5://127.0.0.1:1"), "https://127.0.0.1:6443", "*"));
    }
}
