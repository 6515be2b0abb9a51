use std::time::{Duration, SystemTime};

use axum::{Router, response::Redirect, routing::get};
use http::{HeaderMap, header::RETRY_AFTER};
use inbox_http::{Client, SafeUrl, describe, read_at_most, retry_after};
use percent_encoding::percent_decode_str;
use proptest::{prelude::*, test_runner::RngSeed};
use stand_ins::serve;

fn safe(text: &str) -> Result<SafeUrl, String> {
    SafeUrl::try_from(text.to_owned())
}

#[test]
fn plain_http_is_for_loopback_alone() {
    for url in
        ["https://app.example", " HTTPS://App.Example/in\n", "http://localhost:1", "http://[::1]"]
    {
        assert!(safe(url).is_ok(), "{url}");
    }
    for url in ["http://app.example", "http://localhost.example", "ftp://localhost", "app.example"]
    {
        assert!(safe(url).is_err(), "{url}");
    }
    assert!(!safe("https://me:hunter2@app.example").unwrap_err().contains("hunter2"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_id_stays_one_segment_of_the_path(id in r"[/\\?#%2eE. é]{1,8}") {
        prop_assume!(inbox_model::ids::Id::new(&id).is_some());
        let url = safe("https://api.example/base/").unwrap().below(["transfers", &id]);
        let segments: Vec<_> = url.path_segments().unwrap().map(|each| percent_decode_str(each).decode_utf8_lossy()).collect();
        prop_assert_eq!(segments, ["base", "transfers", &id]);
    }
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    let seconds = |text: &str| {
        retry_after(&HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]))
            .map(|wait| wait.as_secs())
    };
    let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(600));
    assert!((590..=600).contains(&seconds(&later).unwrap()));
    let read = [" 7 ", "Sun, 06 Nov 1994 08:49:37 GMT", "-1", "soon"].map(seconds);
    assert_eq!(read, [Some(7), Some(0), None, None]);
}

#[tokio::test]
async fn a_call_follows_no_redirect_and_has_limits_of_size_and_time() {
    let routes = Router::new()
        .route("/moved", get(async || Redirect::temporary("/large")))
        .route("/large", get(async || vec![0_u8; 2049]))
        .route("/hangs", get(std::future::pending::<()>));
    let base = serve(routes).await.unwrap();
    let client = Client::new(Duration::from_secs(2)).unwrap();
    let call = |path: &str| client.get(format!("{base}{path}")).send();

    assert_eq!(call("/moved").await.unwrap().status(), 307);
    let read = async |limit| read_at_most(call("/large").await.unwrap(), limit).await;
    assert_eq!(read(2049).await.unwrap().len(), 2049);
    assert_eq!(read(2048).await.unwrap_err(), "the answer is over 2 KiB");
    let error = describe(call("/hangs?token=hunter2").await.unwrap_err());
    assert!(error.contains("timed out") && !error.contains("hunter2"), "{error}");
}
