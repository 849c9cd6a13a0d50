import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Random;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.coordinator.group.GroupCoordinatorRecordHelpers;
import org.apache.kafka.coordinator.group.GroupCoordinatorRecordSerde;
import org.apache.kafka.coordinator.group.OffsetAndMetadata;

/**
 * {@code BenchOffsets OUT_DIR MIB GROUPS}: writes a {@code __consumer_offsets-0} that was never compacted, in
 * which each group keeps committing 32 keys. {@code offsets.json} has the sum of the final commits.
 */
public final class BenchOffsets {
    private static final int PARTITIONS = 32;
    private static final int SEGMENT_BYTES = 100 << 20;

    private final GroupCoordinatorRecordSerde serde = new GroupCoordinatorRecordSerde();
    private final Random random = new Random(1);
    private final ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
    private final int groups;
    private final long[] committed;
    private long time = 1_750_000_000_000L;

    private BenchOffsets(int groups) {
        this.groups = groups;
        committed = new long[groups * PARTITIONS];
    }

    public static void main(String[] args) throws IOException {
        new BenchOffsets(Integer.parseInt(args[2])).write(Path.of(args[0]), Long.parseLong(args[1]) << 20);
    }

    private void write(Path out, long bytes) throws IOException {
        try (var writer = new SegmentWriter(out.resolve("__consumer_offsets-0"), 0, 4096)) {
            for (long written = 0; written < bytes; ) {
                MemoryRecords records = commit(writer.nextOffset());
                if (writer.size() + records.sizeInBytes() > SEGMENT_BYTES) {
                    writer.roll();
                }
                writer.append(records);
                written += records.sizeInBytes();
            }
            var offsets = Arrays.stream(committed).filter(offset -> offset > 0).summaryStatistics();
            Json.write(out.resolve("offsets.json"), Json.object().put("records", writer.nextOffset())
                    .put("keys", offsets.getCount()).put("offsetSum", offsets.getSum()).put("lastCommitMs", time));
        }
    }

    /** One member commits its share of a topic: 1 to 16 partitions, depending on the group's size. */
    private MemoryRecords commit(long baseOffset) {
        int group = random.nextInt(groups);
        int share = 1 << (group % 5);
        int first = random.nextInt(PARTITIONS / share) * share;
        int topic = group % 20;
        time += random.nextInt(20);
        var builder = MemoryRecords.builder(buffer.clear(), (byte) 2, Compression.NONE, TimestampType.CREATE_TIME, baseOffset, -1, 0);
        for (int partition = first; partition < first + share; partition++) {
            long offset = committed[group * PARTITIONS + partition] += 1 + random.nextInt(500);
            var value = new OffsetAndMetadata(offset, OptionalInt.of(0), "", time, OptionalLong.empty(), new Uuid(1, topic + 1));
            var record = GroupCoordinatorRecordHelpers.newOffsetCommitRecord("billing-service-" + group, "shop.events-" + topic, partition, value);
            builder.append(time, serde.serializeKey(record), serde.serializeValue(record));
        }
        return builder.build();
    }
}
