//! The connections that other workers open to this one. Frames come in, and receipts and pongs go back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::bytes::Bytes;
use tokio_util::io::InspectReader;

use super::{Exchange, Frame, vivaldi};
use crate::error::{Error, Result};
use crate::shared::{PATIENCE, lock};

/// On a thin link a ping may wait behind rows for long, so bytes that arrive are answered this often.
const ALIVE_EVERY: Duration = Duration::from_millis(400);
/// A connection is closed if it is silent for this long, and for four of its pings.
const DEAD_AFTER: Duration = Duration::from_secs(60);
/// More connections than this wait until others have logged in, so that strangers cannot use up the open files.
const MOST_LOGINS: usize = 256;

pub(super) async fn listen(listener: TcpListener, exchange: Arc<Exchange>) {
    let logins = Arc::new(Semaphore::new(MOST_LOGINS));
    while let Ok(login) = logins.clone().acquire_owned().await {
        match listener.accept().await {
            // The other side says what went wrong.
            Ok((stream, _)) => drop(tokio::spawn(serve(stream, login, exchange.clone()))),
            Err(_) => tokio::time::sleep(PATIENCE).await,
        }
    }
}

async fn serve(
    stream: TcpStream,
    login: OwnedSemaphorePermit,
    exchange: Arc<Exchange>,
) -> Result<()> {
    stream.set_nodelay(true).map_err(Error::new)?;
    let (has_bytes, has_spoken) = (Arc::new(AtomicBool::new(false)), AtomicBool::new(false));
    let noted = has_bytes.clone();
    let stream = InspectReader::new(stream, move |bytes: &[u8]| {
        _ = noted.fetch_or(!bytes.is_empty(), Relaxed)
    });
    let (connection, node, ping) = exchange.credentials.accept(stream).await?;
    drop(login);
    let ((mut out, mut frames), (sender, mut answers)) =
        (connection.split(), mpsc::unbounded_channel());
    // A newer connection from the same node takes the sender's place, which ends this one.
    let own = sender.downgrade();
    lock(&exchange.answers).insert(node, sender);
    let answer =
        |frame: Frame| own.upgrade().into_iter().for_each(|it| drop(it.send(frame.encode(&[]))));
    let read = async {
        while let Some(Ok(bytes)) = frames.next().await {
            match Frame::decode(&bytes) {
                Some((Frame::Ping(sent_us), _)) => {
                    answer(Frame::Pong(sent_us, vivaldi::packed(lock(&exchange.coordinate).0)));
                }
                Some((frame, payload)) => exchange.deliver(frame, payload),
                None => {}
            }
        }
    };
    let write = async {
        while let Some(bytes) = answers.recv().await {
            has_spoken.store(true, Relaxed);
            out.feed(Bytes::from(bytes)).await?;
            if answers.is_empty() {
                out.flush().await?;
            }
        }
        std::io::Result::Ok(())
    };
    let watch = async {
        let mut heard = Instant::now();
        while heard.elapsed() < DEAD_AFTER.max(ping.saturating_mul(4)) {
            tokio::time::sleep(ALIVE_EVERY).await;
            let was_answered = has_spoken.swap(false, Relaxed);
            if has_bytes.swap(false, Relaxed) {
                heard = Instant::now();
                (!was_answered).then(|| answer(Frame::Alive));
            }
        }
    };
    tokio::select! {
        () = read => {}
        _ = write => {}
        () = watch => {}
    }
    Ok(())
}
