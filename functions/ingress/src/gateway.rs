//! API Gateway's payload format 2.0.
//!
//! `lambda_http::run` fails a request whose URL or headers it cannot parse. That would let any
//! stranger cause a 500 and its alarm, so only the parts that matter are read here.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use inbox_engine::ingress::{Answer, Webhook};
use lambda_http::{
    Body,
    aws_lambda_events::apigw::ApiGatewayV2httpResponse,
    http::{HeaderMap, HeaderName, HeaderValue, header::CONTENT_TYPE},
};
use serde::Deserialize;
use tokio::time::Instant;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    path_parameters: Option<HashMap<String, String>>,
    headers: Option<HashMap<String, String>>,
    raw_query_string: Option<String>,
    body: Option<String>,
    #[serde(default)]
    is_base64_encoded: bool,
}

pub struct Opened {
    pub source: String,
    pub headers: HeaderMap,
    query: String,
    body: Vec<u8>,
}

impl Opened {
    pub fn as_webhook(&self, arrived: Instant) -> Webhook<'_> {
        let Self { source, headers, query, body } = self;
        Webhook { source, headers, query, body, arrived }
    }
}

impl Request {
    pub fn open(self) -> Result<Opened, base64::DecodeError> {
        let mut headers = HeaderMap::new();
        for (name, value) in self.headers.into_iter().flatten() {
            if let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::from_bytes(value.as_bytes()))
            {
                let _ = headers.try_insert(name, value);
            }
        }
        let body = self.body.unwrap_or_default();
        let source = self.path_parameters.and_then(|mut path| path.remove("source"));
        Ok(Opened {
            source: source.unwrap_or_default().to_ascii_lowercase(),
            headers,
            query: self.raw_query_string.unwrap_or_default(),
            body: if self.is_base64_encoded {
                BASE64_STANDARD.decode(body)?
            } else {
                body.into_bytes()
            },
        })
    }
}

pub fn response(answer: &Answer) -> ApiGatewayV2httpResponse {
    let (status, body) = answer.to_http();
    let mut response = ApiGatewayV2httpResponse::default();
    response.status_code = status.as_u16().into();
    response.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.body = Some(Body::Text(body.to_string()));
    response
}
