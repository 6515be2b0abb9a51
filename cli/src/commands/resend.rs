use std::collections::BTreeMap;

use anyhow::{Context, Result};
use futures::{StreamExt, stream};
use inbox_admin::resend::{self, Chosen, LeftOut, Line, Plan, Request};
use inbox_model::ids::Id;
use serde_json::json;

use crate::{
    bulk::{clear_dead_letters, why_left},
    deployment::Deployment,
    output::{self, Consent, Report, counted, or_dash, table, time},
    selection::{CHOOSERS, Filter, event_named},
    typed::lowercase,
};

const RESOURCES_AT_ONCE: usize = 8;

const ACTS_AGAIN: &str = "With --as-new each message gets a fresh id, so a receiver cannot tell that it has \
                          had it and WILL ACT AGAIN: an order that was shipped is shipped again.";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("chosen").required(true).multiple(true).args(CHOOSERS).arg("from"))]
pub struct Arguments {
    /// Where to send them. Its own filters and limits apply
    #[arg(long, value_name = "NAME", value_parser = lowercase)]
    destination: String,
    /// Message ids, or event ids as ID or SOURCE/ID. In a filter, --type may be the message's too
    #[arg(conflicts_with = "Filter")]
    ids: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    /// Only what is undelivered to this destination, such as one that was renamed. It is given up there
    #[arg(long, value_name = "NAME", value_parser = lowercase)]
    from: Option<String>,
    /// Give the messages fresh ids, so that a receiver acts on them again. To finish a run that
    /// stopped part-way, give the number that it printed
    #[arg(long, value_name = "RUN", require_equals = true)]
    as_new: Option<Option<u64>>,
    #[command(flatten)]
    consent: Consent,
}

pub async fn run(deployment: &Deployment, arguments: Arguments) -> Result<Report> {
    let Arguments { destination, ids, filter, from, as_new, consent } = arguments;
    deployment.require_destination(&destination)?;
    let chosen = if ids.is_empty() {
        Chosen::Matching(filter.checked(deployment)?)
    } else {
        named(deployment, &ids).await?
    };
    let request = Request {
        destination,
        from,
        as_new: as_new.map(|run| run.unwrap_or_else(|| deployment.inbox.clock.random())),
    };
    let plan = resend::plan(&deployment.inbox, &request, chosen).await?;
    let (count, destination) = (plan.messages().count(), &request.destination);
    if as_new.is_some() {
        eprintln!("{ACTS_AGAIN}");
    }

    let notes = notes(&plan, destination);
    let mut json = json!(plan.left_out);
    json["matched"] = json!(count);
    json["destination"] = json!(destination);
    json["as_new"] = json!(as_new.is_some());
    if consent.dry_run {
        json["messages"] = json!(plan.messages().collect::<Vec<_>>());
        let text = format!(
            "{}\n\n{notes}Messages that would be sent to {destination}: {count}.",
            messages_table(&plan)
        );
        return Ok(Report::new(text, json));
    }
    if count > 0 {
        consent.ask(&format!("{notes}Send {} to {destination}?", counted(count, "message")))?;
    }

    if let Some(run) = request.as_new {
        eprintln!(
            "If this stops part-way, finish it with --as-new={run}, which gives the same ids."
        );
    }
    let (resent, left) = apply(deployment, &request, &plan).await?;
    clear_dead_letters(deployment, count).await?;
    let problems: String =
        left.iter().map(|(what, why)| format!("{what} was not wholly resent: {why}\n")).collect();
    json["resent"] = json!(resent);
    json["left"] =
        left.iter().map(|(resource, why)| json!({"resource": resource, "why": why})).collect();
    let text = format!(
        "{problems}{notes}Messages on their way to {destination}: {resent}. `inbox status` shows its backlog."
    );
    Ok(Report::with_trouble(text, json, resent < count || !plan.left_out.unreadable.is_empty()))
}

async fn named(deployment: &Deployment, names: &[String]) -> Result<Chosen> {
    let (mut events, mut messages) = (Vec::new(), Vec::new());
    for name in names {
        let id = Id::new(&name.trim().to_lowercase());
        let found = deployment.inbox.stores.messages.all(id.as_slice()).await?.pop();
        match found {
            Some(message) => messages.push(message.header.id),
            None => {
                let event = event_named(deployment, name).await;
                events.push(
                    event.with_context(|| format!("there is no stored message {}", name.trim()))?,
                );
            }
        }
    }
    Ok(Chosen::Named { events, messages })
}

/// Returns how many messages it sent, and the resources that it left with the reason.
async fn apply(
    deployment: &Deployment,
    request: &Request,
    plan: &Plan,
) -> Result<(usize, Vec<(String, String)>)> {
    let operator = deployment.operator().await?;
    let bar = output::progress("Resending", Some(plan.messages().count()));
    let open = async |line: &Line| {
        (line.len(), line[0].resource.clone(), resend::apply(operator, request, line).await)
    };
    let mut opened = stream::iter(&plan.lines).map(open).buffered(RESOURCES_AT_ONCE);
    let (mut resent, mut left) = (0, Vec::new());
    while let Some((length, resource, result)) = opened.next().await {
        bar.inc(length as u64);
        if let Ok(deliveries) = &result {
            resend::wake(&deployment.inbox, deliveries).await;
            resent += length;
        }
        let advice = || match request.as_new {
            Some(run) => format!("stopped part-way: run it again with --as-new={run}"),
            None => "stopped part-way: run it again".to_owned(),
        };
        let why = why_left(result.map(drop)).with_context(advice)?;
        left.extend(why.map(|why| (resource, why)));
    }
    Ok((resent, left))
}

fn notes(plan: &Plan, destination: &str) -> String {
    let mut replaced: BTreeMap<&String, usize> = BTreeMap::new();
    plan.messages()
        .flat_map(|each| &each.replaces)
        .for_each(|name| *replaced.entry(name).or_default() += 1);
    let LeftOut { filtered_out, given_up, expired, without_messages, unreadable } = &plan.left_out;
    let counts = [
        (*filtered_out, format!("Messages that the filters of {destination} keep out")),
        (
            *given_up,
            format!("Messages that were given up for {destination}, and go only if named by id"),
        ),
        (*expired, "Messages that have expired".into()),
        (*without_messages, "Events from release 0.1.0 that have no stored message".into()),
        (unreadable.len(), "Items that cannot be read, which --json names".into()),
    ];
    let replaced = replaced
        .into_iter()
        .map(|(name, count)| (count, format!("Undelivered to {name}, and given up there")));
    counts
        .into_iter()
        .chain(replaced)
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{what}: {count}.\n"))
        .collect()
}

fn messages_table(plan: &Plan) -> String {
    if plan.lines.is_empty() {
        return "No message matches.".into();
    }
    let rows = plan.messages().map(|each| {
        let header = &each.header;
        let resource = format!("{}/{}", each.source, each.resource);
        [
            time(header.at),
            header.id.to_string(),
            header.message_type.clone(),
            resource,
            or_dash(header.sequence),
        ]
    });
    table(["RECORDED", "MESSAGE", "TYPE", "RESOURCE", "SEQUENCE"], rows)
}
