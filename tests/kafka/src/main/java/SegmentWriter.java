import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogSegment;

/** Fills a new partition directory through Kafka's own segment class, indexes included. */
final class SegmentWriter implements AutoCloseable {
    private final Path dir;
    private final LogConfig config;
    private LogSegment segment;
    private long nextOffset;

    SegmentWriter(Path dir, long baseOffset, int indexIntervalBytes) throws IOException {
        Files.createDirectories(dir.toAbsolutePath().getParent());
        this.dir = Files.createDirectory(dir);
        this.config = new LogConfig(Map.of("index.interval.bytes", indexIntervalBytes));
        this.nextOffset = baseOffset;
        open();
    }

    long nextOffset() {
        return nextOffset;
    }

    /** The size of the segment being written. */
    int size() {
        return segment.size();
    }

    void append(MemoryRecords records) throws IOException {
        for (var batch : records.batches()) {
            nextOffset = batch.nextOffset();
        }
        segment.append(nextOffset - 1, records);
    }

    /** Leaves a gap in the offsets, as compaction does. */
    void skip(long offsets) {
        nextOffset += offsets;
    }

    void roll() throws IOException {
        close();
        open();
    }

    private void open() throws IOException {
        segment = LogSegment.open(dir.toFile(), nextOffset, config, Time.SYSTEM, 0, false);
    }

    @Override
    public void close() throws IOException {
        segment.onBecomeInactiveSegment();
        segment.close();
    }
}
