import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Magic 0 and 1, which no 4.x broker writes any more, from Kafka's record and segment classes. */
final class LegacyCase {
    private static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4");

    private final Random random = new Random(1);
    private final ObjectNode topics = Json.object();
    private final Path data;
    private long time = System.currentTimeMillis() - 3_600_000;

    private LegacyCase(Path data) {
        this.data = data;
    }

    static ObjectNode write(Path out) throws IOException {
        LegacyCase legacy = new LegacyCase(out.resolve("data"));
        for (String codec : CODECS) {
            legacy.uniform("v0-" + codec, 0, codec, TimestampType.CREATE_TIME, 1);
            legacy.uniform("v1-" + codec, 1, codec, TimestampType.CREATE_TIME, 1);
        }
        legacy.uniform("v1-log-append", 1, "gzip", TimestampType.LOG_APPEND_TIME, 1);
        legacy.uniform("v1-compacted", 1, "snappy", TimestampType.CREATE_TIME, 4);
        legacy.mixed();
        return TestData.describe("Magic 0 and 1 messages, plain and wrapped, written by Kafka's record and segment classes "
                        + "with no broker. The wrappers of v1-compacted hold offset gaps. Both segments of mixed-magic "
                        + "hold magic 0, 1 and 2.")
                .put("captureTimeMs", System.currentTimeMillis()).set("topics", legacy.topics);
    }

    private SegmentWriter topic(String name, TimestampType type) throws IOException {
        topics.putObject(name).putObject("configOverrides")
                .put("index.interval.bytes", "200").put("message.timestamp.type", type.toString());
        return new SegmentWriter(data.resolve(name + "-0"), 0, 200);
    }

    private void uniform(String name, int magic, String codec, TimestampType type, int maxStep) throws IOException {
        try (var writer = topic(name, type)) {
            for (int batch = 0; batch < 5; batch++) {
                append(writer, magic, codec, type, maxStep);
            }
        }
    }

    private void mixed() throws IOException {
        try (var writer = topic("mixed-magic", TimestampType.CREATE_TIME)) {
            for (int batch = 0; batch < 12; batch++) {
                if (batch == 6) {
                    writer.roll();
                }
                append(writer, batch % 3, CODECS.get(batch % 4), TimestampType.CREATE_TIME, 1);
            }
        }
    }

    private void append(SegmentWriter writer, int magic, String codec, TimestampType type, int maxStep) throws IOException {
        long offset = writer.nextOffset();
        long appendTime = type == TimestampType.LOG_APPEND_TIME ? time + 60_000 : -1;
        var builder = MemoryRecords.builder(ByteBuffer.allocate(4096), (byte) magic, Compression.of(codec).build(), type, offset, appendTime);
        for (int left = 2 + random.nextInt(4); left > 0; left--) {
            time += random.nextInt(-200, 1000);
            byte[] key = Payloads.pick(random, null, new byte[0], Payloads.key(random), Payloads.key(random));
            byte[] value = Payloads.pick(random, null, new byte[0], new byte[] {0, -1, -128, '\n'},
                    Payloads.events(random, time, 60), Payloads.events(random, time, 90));
            builder.appendWithOffset(offset, time, key, value);
            offset += 1 + random.nextInt(maxStep);
        }
        writer.append(builder.build());
    }
}
