//! What is kept of a request's headers and query.

use http::HeaderMap;
use inbox_model::event::Request;

/// Beyond this, a request's headers and query are left out, so that they cannot outgrow an item.
const MOST_BYTES: usize = 8 * 1024;

/// A name that holds one of these may hold a credential.
const SECRET_WORDS: [&str; 14] = [
    "auth",
    "code",
    "cookie",
    "credential",
    "hmac",
    "jwt",
    "key",
    "pass",
    "pwd",
    "session",
    "verif",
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

/// A secret in a URL can have any name, or none. Part of a query with such a run of letters and
/// digits is taken for one.
const SHORTEST_TOKEN: usize = 16;

fn may_be_a_token(text: &str) -> bool {
    let is_in_a_token = |c: char| c.is_ascii_alphanumeric() || "-_+/= ".contains(c);
    text.split(|c| !is_in_a_token(c)).any(|run| run.len() >= SHORTEST_TOKEN)
}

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
    let query = query.filter(|(name, value)| {
        !value.is_empty() && !may_be_a_token(value) && !may_be_a_token(name)
    });
    Request { headers, query: query.filter(|(name, value)| keeps(name, value)).collect() }
}
