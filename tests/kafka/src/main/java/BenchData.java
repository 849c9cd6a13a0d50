import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.FileRecords;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;

/**
 * {@code BenchData OUT_DIR MIB [SEED [SHAPE,...]]}: for each shape, writes a partition {@code SHAPE-0}
 * of one segment holding MIB MiB before compression, and its {@link Digest} in {@code SHAPE.json}.
 * The shape {@code broker} goes through a real producer and broker.
 */
public final class BenchData {
    private static final int BATCH = 16 * 1024;
    private static final int VARIED = -1;

    private interface Values {
        byte[] make(Random random, long time, int size);
    }

    private record Shape(String name, int magic, String codec, int valueBytes, int batchBytes, int headers, Values values) {
        Shape(String name, int magic, String codec, int valueBytes, int batchBytes, int headers) {
            this(name, magic, codec, valueBytes, batchBytes, headers, Payloads::events);
        }
    }

    private static final List<Shape> SHAPES = List.of(
            new Shape("plain-200", 2, "none", 200, BATCH, 0),
            new Shape("headers", 2, "none", 200, BATCH, 2),
            new Shape("single", 2, "none", 100, 0, 0),
            new Shape("single-600", 2, "none", 600, 0, 0),
            new Shape("plain-1k", 2, "none", 1024, BATCH, 0),
            new Shape("plain-25", 2, "none", 25, BATCH, 0),
            new Shape("gzip", 2, "gzip", 200, BATCH, 0),
            new Shape("lz4", 2, "lz4", 200, BATCH, 0),
            new Shape("zstd", 2, "zstd", 200, BATCH, 0),
            new Shape("snappy", 2, "snappy", 200, BATCH, 0),
            new Shape("mixed", 2, "none", VARIED, VARIED, VARIED),
            new Shape("broker", 2, "none", VARIED, VARIED, VARIED),
            new Shape("binary", 2, "none", 200, BATCH, 0, Payloads::binary),
            new Shape("unicode", 2, "none", 200, BATCH, 0, Payloads::reviews),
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

    public static void main(String[] args) throws Exception {
        long seed = args.length > 2 ? Long.parseLong(args[2]) : 1;
        List<String> names = args.length > 3 ? List.of(args[3].split(",")) : SHAPES.stream().map(Shape::name).toList();
        for (String name : names) {
            Shape shape = SHAPES.stream().filter(known -> known.name.equals(name)).findAny()
                    .orElseThrow(() -> new IllegalArgumentException("unknown shape: " + name));
            new BenchData(shape, seed).write(Path.of(args[0]), Long.parseLong(args[1]) << 20);
        }
    }

    private void write(Path out, long bytes) throws Exception {
        Path partition = out.resolve(shape.name + "-0");
        Digest digest = shape.name.equals("broker") ? produce(partition, bytes) : append(partition, bytes);
        Json.write(out.resolve(shape.name + ".json"), Json.object().put("records", digest.records).put("digest", digest.sum));
    }

    private Digest append(Path partition, long bytes) throws IOException {
        Digest digest = new Digest();
        try (var writer = new SegmentWriter(partition, 0, 4096)) {
            while (uncompressedBytes < bytes) {
                MemoryRecords records = batch(writer.nextOffset());
                records.batches().forEach(digest::add);
                writer.append(records);
            }
        }
        return digest;
    }

    /** The producer has its default settings, and now and then waits for what it has sent. */
    private Digest produce(Path partition, long bytes) throws Exception {
        try (Node node = new Node("log.retention.ms=-1")) {
            node.createTopic(shape.name, 1);
            try (var producer = Clients.producer(node.bootstrap)) {
                while (uncompressedBytes < bytes) {
                    SimpleRecord record = record();
                    byte[] key = Utils.toNullableArray(record.key());
                    byte[] value = Utils.toNullableArray(record.value());
                    producer.send(new ProducerRecord<>(shape.name, 0, record.timestamp(), key, value, List.of(record.headers())));
                    uncompressedBytes += value == null ? 0 : value.length;
                    if (random.nextInt(50) == 0) {
                        producer.flush();
                    }
                }
            }
            node.stop();
            Files.createDirectories(partition.getParent());
            TestData.copy(node.data.resolve(partition.getFileName()), partition);
        }
        Digest digest = new Digest();
        try (var log = FileRecords.open(partition.resolve("0".repeat(20) + ".log").toFile(), false)) {
            log.batches().forEach(digest::add);
        }
        return digest;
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
            return new SimpleRecord(time, Payloads.key(random), shape.values.make(random, time, shape.valueBytes), headers(shape.headers));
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
