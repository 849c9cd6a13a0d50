import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.metadata.ConfigRecord;
import org.apache.kafka.common.metadata.PartitionRecord;
import org.apache.kafka.common.metadata.RegisterBrokerRecord;
import org.apache.kafka.common.metadata.TopicRecord;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.metadata.MetadataRecordSerde;
import org.apache.kafka.server.common.ApiMessageAndVersion;

/**
 * {@code BenchWide LOG_DIR PARTITIONS}: writes a healthy log directory with a metadata log, in which
 * each partition has ten segments. They are large enough to have index entries.
 */
public final class BenchWide {
    private static final int PER_TOPIC = 50;
    private static final int SEGMENTS = 10;
    private static final int BATCHES = 5;
    private static final int RECORDS = 20;
    private static final long NOW = System.currentTimeMillis();

    public static void main(String[] args) throws IOException {
        Path dir = Files.createDirectories(Path.of(args[0]));
        int count = Integer.parseInt(args[1]);
        Path template = dir.resolve("topic0-0");
        long end = writeTemplate(template);
        List<Path> files;
        try (var listing = Files.list(template)) {
            files = listing.toList();
        }
        var checkpoint = new StringBuilder("0\n" + count + "\n");
        try (var metadata = new SegmentWriter(dir.resolve("__cluster_metadata-0"), 0, 4096)) {
            append(metadata, new RegisterBrokerRecord().setBrokerId(1).setFenced(false));
            for (int index = 0; index < count; index++) {
                String topic = "topic" + index / PER_TOPIC;
                int partition = index % PER_TOPIC;
                Uuid id = new Uuid(7, 7 + index / PER_TOPIC);
                if (partition == 0) {
                    append(metadata, new TopicRecord().setName(topic).setTopicId(id));
                    append(metadata, new ConfigRecord().setResourceType((byte) 2).setResourceName(topic)
                            .setName("retention.ms").setValue("2592000000"));
                }
                append(metadata, new PartitionRecord().setTopicId(id).setPartitionId(partition)
                        .setReplicas(List.of(1)).setIsr(List.of(1)).setLeader(1));
                Path copy = Files.createDirectories(dir.resolve(topic + "-" + partition));
                for (Path file : files) {
                    Files.copy(file, copy.resolve(file.getFileName()));
                }
                Files.writeString(copy.resolve("partition.metadata"), "version: 0\ntopic_id: " + id);
                checkpoint.append(topic + " " + partition + " " + end + "\n");
            }
        }
        Files.writeString(dir.resolve("replication-offset-checkpoint"), checkpoint);
        Files.writeString(dir.resolve("recovery-point-offset-checkpoint"), checkpoint);
        Files.writeString(dir.resolve("meta.properties"), "version=1\nnode.id=1\ncluster.id=" + new Uuid(1, 1) + "\n");
        Files.writeString(dir.resolve(".kafka_cleanshutdown"), "");
    }

    private static long writeTemplate(Path dir) throws IOException {
        try (var writer = new SegmentWriter(dir, 0, 4096)) {
            for (int batch = 0; batch < SEGMENTS * BATCHES; batch++) {
                if (batch > 0 && batch % BATCHES == 0) {
                    writer.roll();
                    Files.write(dir.resolve("%020d.snapshot".formatted(writer.nextOffset())), emptySnapshot());
                }
                var records = new ArrayList<SimpleRecord>();
                while (records.size() < RECORDS) {
                    records.add(new SimpleRecord(NOW - (SEGMENTS * BATCHES - batch) * 3_600_000L, new byte[210]));
                }
                writer.append(MemoryRecords.withRecords(writer.nextOffset(), Compression.NONE, 0, records.toArray(SimpleRecord[]::new)));
            }
            Files.writeString(dir.resolve("leader-epoch-checkpoint"), "0\n1\n0 0\n");
            return writer.nextOffset();
        }
    }

    private static byte[] emptySnapshot() {
        var checksum = new java.util.zip.CRC32C();
        checksum.update(new byte[4]);
        return ByteBuffer.allocate(10).putShort((short) 1).putInt((int) checksum.getValue()).array();
    }

    private static void append(SegmentWriter log, ApiMessage record) throws IOException {
        var message = new ApiMessageAndVersion(record, (short) 0);
        var cache = new ObjectSerializationCache();
        var value = ByteBuffer.allocate(MetadataRecordSerde.INSTANCE.recordSize(message, cache));
        MetadataRecordSerde.INSTANCE.write(message, cache, new ByteBufferAccessor(value));
        log.append(MemoryRecords.withRecords(log.nextOffset(), Compression.NONE, 1, new SimpleRecord(NOW, value.array())));
    }
}
