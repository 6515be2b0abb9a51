use std::{error::Error, iter};

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use inbox_engine::ports::Unavailable;

/// Describes a failed call. The SDK's own full description would print the raw response, and
/// with it an event's body or a secret.
pub fn unavailable<E, R>(error: SdkError<E, R>) -> Unavailable
where
    E: ProvideErrorMetadata + Error + 'static,
    R: std::fmt::Debug + 'static,
{
    Unavailable(match &error {
        SdkError::ServiceError(_) => {
            let code = error.code().unwrap_or("an error with no code");
            format!("AWS answered {code}: {}", error.message().unwrap_or_default())
        }
        SdkError::ResponseError(_) => "AWS's answer could not be read".into(),
        _ => {
            let chain = iter::successors(Some(&error as &dyn Error), |error| (*error).source());
            chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
        }
    })
}
