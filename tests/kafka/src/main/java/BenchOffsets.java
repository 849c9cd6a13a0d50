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
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.coordinator.group.GroupCoordinatorRecordHelpers;
import org.apache.kafka.coordinator.group.GroupCoordinatorRecordSerde;
import org.apache.kafka.coordinator.group.OffsetAndMetadata;

/**
 * {@code BenchOffsets OUT_DIR MIB GROUPS PARTITIONS TRANSACTIONAL}: writes a {@code __consumer_offsets-0} that was never
 * compacted, in which each group keeps committing 32 keys, of topics with that many partitions.
 * {@code offsets.json} has the sum of the final commits.
 */
public final class BenchOffsets {
    private static final int KEYS = 32;
    private static final int SEGMENT_BYTES = 100 << 20;

    private final GroupCoordinatorRecordSerde serde = new GroupCoordinatorRecordSerde();
    private final Random random = new Random(1);
    private final ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
    private final int groups;
    private final int partitions;
    private final boolean transactional;
    private final long[] committed;
    private long time = 1_750_000_000_000L;

    private BenchOffsets(int groups, int partitions, boolean transactional) {
        this.groups = groups;
        this.partitions = partitions;
        this.transactional = transactional;
        committed = new long[groups * KEYS];
    }

    public static void main(String[] args) throws IOException {
        new BenchOffsets(Integer.parseInt(args[2]), Integer.parseInt(args[3]), Boolean.parseBoolean(args[4]))
                .write(Path.of(args[0]), Long.parseLong(args[1]) << 20);
    }

    private void write(Path out, long bytes) throws IOException {
        try (var writer = new SegmentWriter(out.resolve("__consumer_offsets-0"), 0, 4096)) {
            for (long written = 0; written < bytes; ) {
                int group = random.nextInt(groups);
                MemoryRecords records = commit(writer.nextOffset(), group);
                if (writer.size() + records.sizeInBytes() > SEGMENT_BYTES) {
                    writer.roll();
                }
                writer.append(records);
                written += records.sizeInBytes();
                if (transactional) {
                    var marker = new EndTransactionMarker(ControlRecordType.COMMIT, 0);
                    records = MemoryRecords.withEndTransactionMarker(writer.nextOffset(), time, 0, group, (short) 0, marker);
                    writer.append(records);
                    written += records.sizeInBytes();
                }
            }
            var offsets = Arrays.stream(committed).filter(offset -> offset > 0).summaryStatistics();
            Json.write(out.resolve("offsets.json"), Json.object().put("records", writer.nextOffset())
                    .put("keys", offsets.getCount()).put("offsetSum", offsets.getSum()).put("lastCommitMs", time));
        }
    }

    /** One member commits its share: 1 to 16 keys, depending on the group's size. */
    private MemoryRecords commit(long baseOffset, int group) {
        int share = 1 << (group % 5);
        int first = random.nextInt(KEYS / share) * share;
        time += random.nextInt(20);
        var builder = MemoryRecords.builder(buffer.clear(), (byte) 2, Compression.NONE, TimestampType.CREATE_TIME, baseOffset, -1, 0);
        if (transactional) {
            builder.setProducerState(group, (short) 0, 0, true);
        }
        for (int key = first; key < first + share; key++) {
            int topic = group % 20 + key / partitions;
            long offset = committed[group * KEYS + key] += 1 + random.nextInt(500);
            var value = new OffsetAndMetadata(offset, OptionalInt.of(0), "", time, OptionalLong.empty(), new Uuid(1, topic + 1));
            var record = GroupCoordinatorRecordHelpers.newOffsetCommitRecord("billing-service-" + group, "shop.events-" + topic, key % partitions, value);
            builder.append(time, serde.serializeKey(record), serde.serializeValue(record));
        }
        return builder.build();
    }
}
