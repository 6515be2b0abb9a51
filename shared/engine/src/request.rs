//! What is kept of a request's headers and query.

use http::HeaderMap;
use inbox_model::event::Request;

/// Beyond this, a request's headers and query are left out, so that they cannot outgrow an item.
const MOST_BYTES: usize = 8 * 1024;

/// A name that holds one of these may hold a credential.
const SECRET_WORDS: [&str; 11] = [
    "auth",
    "code",
    "cookie",
    "credential",
    "hmac",
    "jwt",
    "key",
    "pass",
    "secret",
    "sig",
    "token",
];

/// Headers that begin with one of these say how the request travelled, not what the sender meant.
const TRANSPORT_HEADERS: [&str; 8] = [
    "accept",
    "connection",
    "content-length",
    "forwarded",
    "host",
    "via",
    "x-amzn-",
    "x-forwarded-",
];

pub fn without_credentials(headers: &HeaderMap, query: &str, signature: Option<&str>) -> Request {
    let mut room = MOST_BYTES;
    let mut keeps = |name: &str, value: &str| {
        let name = name.to_ascii_lowercase();
        let is_secret = SECRET_WORDS.iter().any(|word| name.contains(word))
            || signature.is_some_and(|signature| signature.eq_ignore_ascii_case(&name));
        let left = room.checked_sub(name.len() + value.len()).filter(|_| !is_secret);
        room = left.unwrap_or(room);
        left.is_some()
    };
    let headers = headers
        .iter()
        .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
        .filter(|(name, _)| !TRANSPORT_HEADERS.iter().any(|start| name.starts_with(start)))
        .filter(|(name, value)| keeps(name, value))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    let query = form_urlencoded::parse(query.as_bytes()).into_owned();
    Request { headers, query: query.filter(|(name, value)| keeps(name, value)).collect() }
}
