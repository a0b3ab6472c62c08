//! The log of what the program itself does, which `-v` and `RUST_LOG` turn on.

use std::io;

use clap::{ArgAction, Args};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::{format::FmtSpan, time};

#[derive(Args)]
pub struct Verbosity {
    /// Log each build, load and launch to standard error; -vv adds their steps. RUST_LOG can choose more finely
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = usize::MAX)]
    verbose: u8,
}

impl Verbosity {
    /// `-v` sets the level of whatever `RUST_LOG` does not name.
    pub fn start_logging(&self) {
        let filter = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into()).from_env_lossy();
        let filter = match self.verbose {
            0 => filter,
            1 => filter.add_directive(LevelFilter::INFO.into()),
            2 => filter.add_directive(LevelFilter::DEBUG.into()),
            _ => filter.add_directive(LevelFilter::TRACE.into()),
        };
        tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_span_events(FmtSpan::CLOSE)
            .with_timer(time::uptime())
            .with_writer(io::stderr)
            .log_internal_errors(false)
            .init();
    }
}
