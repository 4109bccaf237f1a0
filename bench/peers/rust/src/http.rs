//! A task for each connection. Each blank line ends a request, and nothing else is parsed.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::runtime::Runtime;

const REPLY: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
const BLANK_LINE: u32 = 0x0d0a_0d0a; // CR LF CR LF

/// Nobody reads its error, since wrk ends a run by resetting its connections.
async fn answer_requests(mut client: TcpStream, delay: Duration) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut buffer = [0; 1024];
    let mut window = 0; // The last four bytes.
    loop {
        let size = client.read(&mut buffer).await?;
        if size == 0 {
            return Ok(());
        }
        for &byte in &buffer[..size] {
            window = (window << 8) | u32::from(byte);
            if window != BLANK_LINE {
                continue;
            }
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            client.write_all(REPLY).await?;
        }
    }
}

async fn accept_all(delay: Duration) -> io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(4096)?; // As the other servers have. Tokio's default is 1,024.
    println!("ready {}", listener.local_addr()?.port());
    loop {
        let (client, _) = listener.accept().await?;
        tokio::spawn(answer_requests(client, delay));
    }
}

pub fn serve(runtime: &Runtime, delay: Duration) -> io::Result<()> {
    runtime.block_on(runtime.spawn(accept_all(delay)))?
}
