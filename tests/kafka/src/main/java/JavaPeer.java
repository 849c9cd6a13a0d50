import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.apache.kafka.common.record.internal.MemoryRecords;

/**
 * {@code JavaPeer FILE...}: times Kafka's own classes on mapped segments, checking every checksum and
 * visiting every record. Prints a JSON line per file with the best of several passes.
 */
public final class JavaPeer {
    private static final int MIN_PASSES = 5;
    private static final long MIN_NANOS = 3_000_000_000L;

    public static void main(String[] files) throws IOException {
        for (String file : files) {
            try (FileChannel channel = FileChannel.open(Path.of(file))) {
                measure(file, channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size()));
            }
        }
    }

    private static void measure(String file, ByteBuffer bytes) {
        long best = Long.MAX_VALUE;
        Digest digest = null;
        long began = System.nanoTime();
        for (int pass = 0; pass < MIN_PASSES || System.nanoTime() - began < MIN_NANOS; pass++) {
            long start = System.nanoTime();
            digest = new Digest();
            for (var batch : MemoryRecords.readableRecords(bytes.duplicate()).batches()) {
                digest.add(batch);
            }
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(Json.object().put("file", file).put("records", digest.records).put("digest", digest.sum)
                .put("recordsPerSecond", Math.round(digest.records * 1e9 / best)));
    }
}
