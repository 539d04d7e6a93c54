//! Who is answered: on loopback, requests that are addressed to it, and elsewhere those with the token.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

const HEADERS: [(header::HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

pub struct Gate {
    address: SocketAddr,
    /// `None` on loopback.
    token: Option<String>,
}

impl Gate {
    pub fn for_address(address: SocketAddr) -> Self {
        let token =
            (!address.ip().is_loopback()).then(|| format!("{:032x}", rand::random::<u128>()));
        Self { address, token }
    }

    pub fn url(&self) -> String {
        let query = self.token.as_ref().map(|token| format!("?token={token}"));
        format!("http://{}/{}", self.address, query.unwrap_or_default())
    }

    /// Browsers send a host's cookies to all of its ports, so the name tells two servers apart.
    fn cookie_name(&self) -> String {
        format!("flagfall-{}", self.address.port())
    }

    /// The error says why not.
    fn admit(&self, query: &str, headers: &HeaderMap) -> Result<(), &'static str> {
        let texts =
            |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        let Some(token) = &self.token else {
            // A foreign site can point its own name at loopback, and its scripts could then read these pages.
            let is_ours = texts(header::HOST).next().is_some_and(names_loopback);
            return is_ours.then_some(()).ok_or("Open this page as localhost or 127.0.0.1.");
        };
        let name = self.cookie_name() + "=";
        let in_query = query.split('&').filter_map(|pair| pair.strip_prefix("token="));
        let cookies = texts(header::COOKIE).flat_map(|line| line.split(';'));
        let in_cookies = cookies.filter_map(|pair| pair.trim().strip_prefix(&name));
        // Hashes are compared, so that the time taken says nothing of the token.
        let is_it = |offered| Sha256::digest(offered) == Sha256::digest(token);
        let has_token = in_query.chain(in_cookies).any(is_it);
        has_token.then_some(()).ok_or("Open the whole address that `flagfall serve` printed.")
    }
}

fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    })
}

pub async fn guard(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    if let Err(why) = gate.admit(request.uri().query().unwrap_or_default(), request.headers()) {
        return (StatusCode::FORBIDDEN, why).into_response();
    }
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    // With the cookie, links need not carry the token.
    if let Some(token) = &gate.token
        && let Ok(cookie) =
            format!("{}={token}; HttpOnly; SameSite=Lax", gate.cookie_name()).parse()
    {
        headers.insert(header::SET_COOKIE, cookie);
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(gate: &Gate, query: &str, name: header::HeaderName, value: &str) -> bool {
        gate.admit(query, &HeaderMap::from_iter([(name, value.parse().unwrap())])).is_ok()
    }

    #[test]
    fn on_loopback_only_its_own_names_are_answered() {
        let gate = Gate::for_address("127.0.0.1:80".parse().unwrap());
        let hosts =
            ["localhost:80", "127.0.0.1", "[::1]:80", "example.org", "127.0.0.1.example.org"];
        let answered = hosts.map(|host| admits(&gate, "", header::HOST, host));
        assert_eq!(answered, [true, true, true, false, false]);
    }

    #[test]
    fn elsewhere_only_the_token_is_answered() {
        let [gate, other] = [(); 2].map(|()| Gate::for_address("192.0.2.1:80".parse().unwrap()));
        let [query, wrong] =
            [&gate, &other].map(|it| it.url().split_once('?').unwrap().1.to_owned());
        let as_cookie = |query: &str| query.replace("token", "a=b; flagfall-80");
        assert!(admits(&gate, &query, header::HOST, "any"));
        assert!(admits(&gate, "", header::COOKIE, &as_cookie(&query)));
        for query in ["", "token=", &wrong] {
            assert!(!admits(&gate, query, header::HOST, "localhost"));
            assert!(!admits(&gate, "", header::COOKIE, &as_cookie(query)));
        }
    }
}
