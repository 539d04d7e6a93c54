//! `flagfall serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Args;

use super::history::usual_folder;
use super::{Status, runtime};
use crate::failure::Failure;
use crate::queue::Queue;
use crate::run::listen_for_interrupts;
use crate::serve::Server;
use crate::terminal::{note, print};

#[derive(Args)]
pub struct Serve {
    /// The folder to look under [default: runs, or else this one]
    dir: Option<PathBuf>,
    /// Where to listen; 0.0.0.0:8064 lets other machines in, if they have the token that is printed
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8064")]
    listen: SocketAddr,
}

impl Serve {
    pub fn execute(self) -> Result<Status, Failure> {
        runtime()?.block_on(self.serve())
    }

    async fn serve(self) -> Result<Status, Failure> {
        let mut interrupts = listen_for_interrupts()?;
        let (folder, queue) = (usual_folder(self.dir), Queue::locate().map_err(Failure::input)?);
        let server = Server::bind(&folder, queue, self.listen).await.map_err(Failure::input)?;
        note(&format!(
            "Showing the queue and the runs under `{}`, until Ctrl+C.",
            folder.display()
        ));
        print(&(server.url() + "\n"))?;
        if self.listen.ip().is_unspecified() {
            note(&format!(
                "Elsewhere, put this machine's name or address in place of {}.",
                self.listen.ip()
            ));
        }
        tokio::select! {
            ended = server.run() => ended.map_err(Failure::Run)?,
            () = interrupts.next() => {}
        }
        Ok(Status::Done)
    }
}
