//! `flagfall serve`: pages of the queue and of the runs under a folder. It only ever reads.

mod gate;
mod live_run;
mod overview;
mod site;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router, middleware};
use gate::Gate;
use site::{Asked, Site};
use tokio::net::TcpListener;

use crate::privacy;
use crate::queue::Queue;

/// A server that is listening, and has yet to answer.
pub struct Server {
    listener: TcpListener,
    gate: Gate,
    site: Site,
}

impl Server {
    pub async fn bind(folder: &Path, queue: Queue, address: SocketAddr) -> Result<Self> {
        let site = Site::new(folder, queue)?;
        let listener = TcpListener::bind(address).await.with_context(|| {
            format!("cannot listen on {address}; choose another address or port with --listen")
        })?;
        Ok(Self { gate: Gate::for_address(listener.local_addr()?), listener, site })
    }

    /// What to type into a browser.
    pub fn url(&self) -> String {
        self.gate.url()
    }

    pub async fn run(self) -> Result<()> {
        let routes = Router::new()
            .route("/", answer(|site, asked| site.overview(asked).map(Html)))
            .route("/run", answer(|site, asked| site.page(asked).map(Html)))
            .route("/games", answer(|site, asked| site.games(asked).map(Json)))
            .route("/game", answer(|site, asked| site.game(asked).map(Json)))
            .route("/api/runs", answer(|site, _| site.history().map(Json)))
            .with_state(Arc::new(self.site))
            .layer(middleware::from_fn_with_state(Arc::new(self.gate), gate::guard));
        Ok(axum::serve(self.listener, routes).await?)
    }
}

/// A route for `GET` that does `read` on a thread of its own, since that reads files.
fn answer<T: IntoResponse + 'static>(
    read: fn(&Site, &Asked) -> Result<T>,
) -> MethodRouter<Arc<Site>> {
    get(move |State(site): State<Arc<Site>>, Query(asked): Query<Asked>| async move {
        let respond = move || -> Response {
            let refusal = |why| (StatusCode::NOT_FOUND, privacy::scrub(&format!("{why:#}")));
            read(&site, &asked).map_err(refusal).into_response()
        };
        let response = tokio::task::spawn_blocking(respond).await;
        response.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
    })
}
