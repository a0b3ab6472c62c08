//! The byte stream to GDB.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::mpsc::{self, Receiver, TryRecvError};

use gdbstub::conn::{Connection, ConnectionExt};

pub struct Link {
    /// A thread reads ahead, so that an interrupt can be looked for without waiting.
    incoming: Receiver<u8>,
    peeked: Option<u8>,
    outgoing: BufWriter<Box<dyn Write + Send>>,
}

impl Link {
    pub fn new(from_gdb: impl Read + Send + 'static, to_gdb: impl Write + Send + 'static) -> Self {
        let (sender, incoming) = mpsc::sync_channel(1 << 16);
        std::thread::spawn(move || {
            BufReader::new(from_gdb).bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte))
        });
        Self { incoming, peeked: None, outgoing: BufWriter::new(Box::new(to_gdb)) }
    }
}

impl Connection for Link {
    type Error = io::Error;

    fn write(&mut self, byte: u8) -> io::Result<()> {
        self.outgoing.write_all(&[byte])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.outgoing.flush()
    }
}

impl ConnectionExt for Link {
    fn read(&mut self) -> io::Result<u8> {
        self.outgoing.flush()?;
        self.peeked.take().or_else(|| self.incoming.recv().ok()).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        self.outgoing.flush()?;
        if self.peeked.is_none() {
            match self.incoming.try_recv() {
                Err(TryRecvError::Disconnected) => return Err(io::ErrorKind::UnexpectedEof.into()),
                byte => self.peeked = byte.ok(),
            }
        }
        Ok(self.peeked)
    }
}
