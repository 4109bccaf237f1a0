import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;

final class Http {
    private static final int BACKLOG = 16_384;
    private static final int BLANK_LINE = 0x0d0a0d0a; // CR LF CR LF
    private static final byte[] REPLY =
            "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok".getBytes(StandardCharsets.US_ASCII);

    static void serve(int delayMillis) throws IOException {
        try (var listener = new ServerSocket(0, BACKLOG, InetAddress.ofLiteral("127.0.0.1"))) {
            System.out.println("ready " + listener.getLocalPort());
            while (true) {
                Socket client = listener.accept();
                Thread.startVirtualThread(() -> answerRequests(client, delayMillis));
            }
        }
    }

    private static void answerRequests(Socket client, int delayMillis) {
        try (client) {
            client.setTcpNoDelay(true);
            InputStream input = client.getInputStream();
            OutputStream output = client.getOutputStream();
            byte[] buffer = new byte[1024];
            int window = 0; // The last four bytes.
            for (int size = input.read(buffer); size > 0; size = input.read(buffer)) {
                for (int i = 0; i < size; i++) {
                    window = window << 8 | Byte.toUnsignedInt(buffer[i]);
                    if (window != BLANK_LINE) continue;
                    if (delayMillis > 0) Thread.sleep(delayMillis);
                    output.write(REPLY);
                }
            }
        } catch (IOException | InterruptedException ended) {
            // wrk ends a run by resetting its connections. A failure before that shows in its count of errors.
        }
    }
}
