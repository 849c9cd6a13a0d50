import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.utils.internals.BufferSupplier;

/** For each file named CODEC.MAGIC.ANYTHING, prints the CRC-32C of what Kafka decompresses it to, or "refused". */
public final class Decompress {
    public static void main(String[] args) throws IOException {
        for (String arg : args) {
            String name = Path.of(arg).getFileName().toString();
            String[] parts = name.split("\\.");
            var payload = ByteBuffer.wrap(Files.readAllBytes(Path.of(arg)));
            System.out.println(name + ": " + verdict(Compression.of(parts[0]).build(), Byte.parseByte(parts[1]), payload));
        }
    }

    private static String verdict(Compression codec, byte magic, ByteBuffer payload) {
        try (var stream = codec.wrapForInput(payload, magic, BufferSupplier.NO_CACHING)) {
            var checksum = new java.util.zip.CRC32C();
            checksum.update(stream.readAllBytes());
            return Long.toString(checksum.getValue());
        } catch (Exception | Error refusal) {
            // Snappy reports damage as an Error.
            return "refused";
        }
    }
}
