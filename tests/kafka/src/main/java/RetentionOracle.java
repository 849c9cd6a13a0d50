import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.UnifiedLog;

/**
 * {@code RetentionOracle SEED COUNT}: builds random logs, calls {@code UnifiedLog.deleteOldSegments}
 * once on each and prints a JSON line with the scenario and what Kafka did. Every scenario mixes the
 * edges at random; its {@code focus} names the one that it is sure to have.
 */
public final class RetentionOracle {
    private static final long DAY = 86_400_000;
    private static final String PARTITION = "scenario-0";
    /** Only Kafka's log messages say which rule deleted a segment. */
    private static final ByteArrayOutputStream MESSAGES = new ByteArrayOutputStream();

    private enum Focus {
        RANDOM, TIME_BOUNDARY, SIZE_BOUNDARY, HIGH_WATERMARK, LOG_START_OFFSET, NO_TIMESTAMP,
        EMPTY_SEGMENT, EMPTY_ACTIVE, FUTURE_TIMESTAMP, ANCIENT_TIMESTAMP, ALL_EXPIRED, ZERO_LIMIT
    }

    private final Random random;
    private final Focus focus;
    private final long now;

    private RetentionOracle(Random random, Focus focus) {
        this.random = random;
        this.focus = focus;
        this.now = 1_700_000_000_000L + random.nextLong(1000 * DAY);
    }

    public static void main(String[] args) throws IOException {
        System.setProperty("org.slf4j.simpleLogger.log." + UnifiedLog.class.getName(), "info");
        Random random = new Random(Long.parseLong(args[0]));
        Path root = Files.createTempDirectory("retention-oracle");
        PrintStream stderr = System.err;
        System.setErr(new PrintStream(MESSAGES));
        try {
            for (int id = 0; id < Integer.parseInt(args[1]); id++) {
                Focus focus = Focus.values()[id % Focus.values().length];
                System.out.println(new RetentionOracle(random, focus).answer(id, root.resolve(PARTITION)));
                Utils.delete(root.resolve(PARTITION).toFile());
            }
        } finally {
            System.setErr(stderr);
            Utils.delete(root.toFile());
        }
    }

    private boolean draws(Focus edge) {
        return focus == edge || random.nextInt(8) == 0;
    }

    private ObjectNode answer(int id, Path dir) throws IOException {
        long logEnd = writeSegments(dir);
        List<Long> bases = Logs.baseOffsets(dir);
        long logStart = draws(Focus.LOG_START_OFFSET) ? nearBoundary(bases, logEnd) : 0;
        try (UnifiedLog log = Logs.open(dir, Map.of(), logStart, now, true)) {
            log.updateHighWatermark(draws(Focus.HIGH_WATERMARK) ? nearBoundary(bases, logEnd) : logEnd);
            List<LogSegment> segments = log.logSegments();
            for (int i = 0; i < segments.size(); i++) {
                segments.get(i).setLastModified(random.nextInt(10) == 0 ? now + DAY : timeOf(i, segments.size()));
            }
            String policy = Payloads.pick(random, "delete", "delete", "delete", "delete", "delete", "delete",
                    "compact,delete", "delete,compact", "compact", "");
            log.updateConfig(new LogConfig(Map.of("cleanup.policy", policy,
                    "retention.ms", retentionMs(segments), "retention.bytes", retentionBytes(segments))));
            ObjectNode line = Json.object().put("id", id).put("focus", focus.name().toLowerCase().replace('_', '-'))
                    .put("now", now).put("cleanupPolicy", policy);
            describe(log, line);
            delete(log, line);
            return line;
        }
    }

    private long writeSegments(Path dir) throws IOException {
        int count = 1 + random.nextInt(8);
        int untimed = draws(Focus.NO_TIMESTAMP) ? 1 + random.nextInt((1 << count) - 1) : 0;
        int empty = draws(Focus.EMPTY_SEGMENT) ? random.nextInt(count) : -1;
        int future = draws(Focus.FUTURE_TIMESTAMP) ? random.nextInt(count) : -1;
        int ancient = draws(Focus.ANCIENT_TIMESTAMP) ? random.nextInt(count) : -1;
        boolean emptyActive = draws(Focus.EMPTY_ACTIVE);
        try (var writer = new SegmentWriter(dir, random.nextBoolean() ? 0 : random.nextLong(1L << 40), 256)) {
            for (int i = 0; i < count; i++) {
                if (i > 0) {
                    writer.skip(writer.size() == 0 || random.nextInt(6) == 0 ? 1 + random.nextInt(5) : 0);
                    writer.roll();
                }
                long time = timeOf(i, count);
                if (i == future) {
                    time = Payloads.pick(random, now, now + 1, now + DAY, time * 1000, time * 1_000_000, Long.MAX_VALUE);
                } else if (i == ancient) {
                    time = Payloads.pick(random, 0L, 1L, time / 1000);
                } else if ((untimed >> i & 1) == 1) {
                    time = -1;
                }
                if (i != empty && !(emptyActive && i == count - 1)) {
                    fill(writer, time);
                }
            }
            return writer.nextOffset();
        }
    }

    /** Mostly rising over 30 days, sometimes out of order. */
    private long timeOf(int index, int count) {
        long step = 30 * DAY / count;
        return now - (random.nextInt(8) == 0 ? random.nextLong(30 * DAY) : (count - index) * step - random.nextLong(step));
    }

    private void fill(SegmentWriter writer, long maxTimestamp) throws IOException {
        int batches = 1 + random.nextInt(3);
        int newest = random.nextInt(batches);
        for (int i = 0; i < batches; i++) {
            long time = i == newest ? maxTimestamp : Math.max(-1, maxTimestamp - random.nextInt(100_000));
            SimpleRecord[] records = new SimpleRecord[1 + random.nextInt(3)];
            Arrays.setAll(records, unused -> new SimpleRecord(time, new byte[random.nextInt(400)]));
            writer.append(MemoryRecords.withRecords(writer.nextOffset(), Compression.NONE, records));
        }
    }

    private long nearBoundary(List<Long> bases, long logEnd) {
        int index = random.nextInt(bases.size() + 1);
        long offset = (index == bases.size() ? logEnd : bases.get(index)) + random.nextInt(-1, 2);
        return Math.max(0, Math.min(offset, logEnd));
    }

    private long retentionMs(List<LogSegment> segments) throws IOException {
        if (focus == Focus.ALL_EXPIRED || focus == Focus.ZERO_LIMIT && random.nextBoolean()) {
            return random.nextInt(2);
        }
        if (draws(Focus.TIME_BOUNDARY)) {
            long age = now - segments.get(random.nextInt(segments.size())).largestTimestamp();
            return Math.max(0, age + random.nextInt(-1, 2));
        }
        return Payloads.pick(random, -1L, Long.MAX_VALUE, DAY, 7 * DAY, 7 * DAY, 14 * DAY, random.nextLong(35 * DAY));
    }

    private long retentionBytes(List<LogSegment> segments) {
        if (focus == Focus.ZERO_LIMIT && random.nextBoolean()) {
            return 0;
        }
        if (draws(Focus.SIZE_BOUNDARY)) {
            var kept = segments.subList(random.nextInt(segments.size() + 1), segments.size());
            return Math.max(0, UnifiedLog.sizeInBytes(kept) + random.nextInt(-1, 2));
        }
        return Payloads.pick(random, -1L, -1L, -1L, Long.MAX_VALUE, random.nextLong(UnifiedLog.sizeInBytes(segments) + 500));
    }

    private static void describe(UnifiedLog log, ObjectNode line) throws IOException {
        line.put("retentionMs", log.config().retentionMs).put("retentionBytes", log.config().retentionSize)
                .put("highWatermark", log.highWatermark()).put("logStartOffset", log.logStartOffset())
                .put("logEndOffset", log.logEndOffset());
        ArrayNode segments = line.putArray("segments");
        for (LogSegment segment : log.logSegments()) {
            segments.addObject().put("baseOffset", segment.baseOffset()).put("size", segment.size())
                    .put("maxTimestamp", segment.maxTimestampSoFar()).put("mtime", segment.lastModified());
        }
    }

    private static void delete(UnifiedLog log, ObjectNode line) throws IOException {
        MESSAGES.reset();
        int count = log.deleteOldSegments();
        Map<Long, String> reasons = Logs.deletionReasons(MESSAGES.toString(), PARTITION);
        if (reasons.size() != count) {
            throw new IllegalStateException("Kafka deleted " + count + " segments but logged: " + MESSAGES);
        }
        line.putPOJO("deleted", reasons.keySet()).putPOJO("reasons", reasons.values())
                .putPOJO("remaining", Logs.baseOffsets(log)).put("logStartOffsetAfter", log.logStartOffset());
    }
}
