import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * {@code BenchData OUT_DIR MIB [SEED [SHAPE,...]]}: for each shape, writes a partition {@code SHAPE-0}
 * of one segment holding MIB MiB before compression, and its {@link Digest} in {@code SHAPE.json}.
 */
public final class BenchData {
    private static final int BATCH = 16 * 1024;
    private static final int VARIED = -1;

    private record Shape(String name, int magic, String codec, int valueBytes, int batchBytes, int headers) {}

    private static final List<Shape> SHAPES = List.of(
            new Shape("plain-200", 2, "none", 200, BATCH, 0),
            new Shape("headers", 2, "none", 200, BATCH, 2),
            new Shape("single", 2, "none", 100, 0, 0),
            new Shape("plain-1k", 2, "none", 1024, BATCH, 0),
            new Shape("plain-25", 2, "none", 25, BATCH, 0),
            new Shape("gzip", 2, "gzip", 200, BATCH, 0),
            new Shape("lz4", 2, "lz4", 200, BATCH, 0),
            new Shape("zstd", 2, "zstd", 200, BATCH, 0),
            new Shape("snappy", 2, "snappy", 200, BATCH, 0),
            new Shape("mixed", 2, "none", VARIED, VARIED, VARIED),
            new Shape("legacy-v0", 0, "none", 200, BATCH, 0),
            new Shape("legacy-v1", 1, "none", 200, BATCH, 0),
            new Shape("legacy-v1-gzip", 1, "gzip", 200, BATCH, 0));

    private final Shape shape;
    private final Random random;
    private final ByteBuffer buffer = ByteBuffer.allocate(1 << 20);
    private long time = 1_750_000_000_000L;
    private long uncompressedBytes;

    private BenchData(Shape shape, long seed) {
        this.shape = shape;
        this.random = new Random(seed);
    }

    public static void main(String[] args) throws IOException {
        long seed = args.length > 2 ? Long.parseLong(args[2]) : 1;
        List<String> names = args.length > 3 ? List.of(args[3].split(",")) : SHAPES.stream().map(Shape::name).toList();
        for (String name : names) {
            Shape shape = SHAPES.stream().filter(known -> known.name.equals(name)).findAny()
                    .orElseThrow(() -> new IllegalArgumentException("unknown shape: " + name));
            new BenchData(shape, seed).write(Path.of(args[0]), Long.parseLong(args[1]) << 20);
        }
    }

    private void write(Path out, long bytes) throws IOException {
        Digest digest = new Digest();
        try (var writer = new SegmentWriter(out.resolve(shape.name + "-0"), 0, 4096)) {
            while (uncompressedBytes < bytes) {
                MemoryRecords records = batch(writer.nextOffset());
                records.batches().forEach(digest::add);
                writer.append(records);
            }
            Json.write(out.resolve(shape.name + ".json"), Json.object()
                    .put("records", digest.records).put("digest", digest.sum)
                    .put("bytes", writer.size()).put("uncompressedBytes", uncompressedBytes));
        }
    }

    private MemoryRecords batch(long baseOffset) {
        int limit = shape.batchBytes == VARIED ? random.nextInt(1 << (7 + random.nextInt(10))) : shape.batchBytes;
        var builder = MemoryRecords.builder(buffer.clear(), (byte) shape.magic, Compression.of(shape.codec).build(),
                TimestampType.CREATE_TIME, baseOffset, -1, 0);
        int header = shape.magic == 2 ? 61 : 0;
        int written = 0;
        int last;
        do {
            builder.append(record());
            last = builder.uncompressedBytesWritten() - header - written;
            written += last;
        } while (header + written + last <= limit);
        uncompressedBytes += header + written;
        return builder.build();
    }

    private SimpleRecord record() {
        time += random.nextInt(3);
        if (shape.valueBytes != VARIED) {
            return new SimpleRecord(time, Payloads.key(random), Payloads.events(random, time, shape.valueBytes), headers(shape.headers));
        }
        byte[] key = random.nextInt(3) == 0 ? null : Payloads.key(random);
        byte[] value = random.nextInt(50) == 0 ? null : Payloads.events(random, time, random.nextInt(1 << (5 + random.nextInt(7))));
        return new SimpleRecord(time - random.nextInt(200), key, value, headers(random.nextInt(4) == 0 ? 1 + random.nextInt(2) : 0));
    }

    private Header[] headers(int count) {
        if (count == 0) {
            return Record.EMPTY_HEADERS;
        }
        Header trace = new RecordHeader("trace-id", Payloads.utf8(Long.toHexString(random.nextLong() | Long.MIN_VALUE)));
        Header type = new RecordHeader("content-type", Payloads.utf8("application/json"));
        return count == 1 ? new Header[] {trace} : new Header[] {trace, type};
    }
}
