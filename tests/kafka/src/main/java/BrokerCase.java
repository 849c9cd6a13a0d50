import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/** One log directory with a little of everything that a broker writes. */
final class BrokerCase {
    /** An index of six entries makes a segment roll every few batches. */
    static final String SHORT_SEGMENTS = "segment.index.bytes=48";
    private static final String SECRET_SETTING = "listener.name.plaintext.ssl.key.password";
    private static final String FAKE_SECRET = "fake-key-password-for-tests";
    private static final byte[] BINARY = {0, -1, -128, 27, '\n', '"', '\\'};

    private final Random random = new Random(1);
    private final Node node;

    private BrokerCase(Node node) {
        this.node = node;
    }

    static ObjectNode write(Path out) throws Exception {
        ObjectNode report = TestData.describe("A whole log directory with every codec, LogAppendTime, compaction, "
                + "transactions, every kind of group, dynamic settings and a moved log start. The groups' members and "
                + "one transaction were still live when the broker shut down.");
        try (Node node = new Node("auto.create.topics.enable=false", "log.retention.hours=720", "log.index.interval.bytes=200",
                "log.cleaner.backoff.ms=200", "log.initial.task.delay.ms=0", "log.segment.delete.delay.ms=100",
                "log.retention.check.interval.ms=3600000", "metadata.max.idle.interval.ms=0",
                "metadata.log.max.record.bytes.between.snapshots=6000", "group.streams.initial.rebalance.delay.ms=0");
                var clients = new LiveClients(node)) {
            BrokerCase broker = new BrokerCase(node);
            ObjectNode story = report.putObject("story");
            broker.dynamicSettings(story);
            broker.topics(story);
            clients.transactions(story);
            clients.groups(story);
            broker.lateChanges(story);
            broker.saveDescriptions(Files.createDirectory(out.resolve("describe")));
            clients.joinStreamsGroup(story);

            AdminReport admin = new AdminReport(node);
            report.set("dynamicClusterDefaults", admin.dynamicSettings(""));
            report.set("dynamicBrokerConfig", admin.dynamicSettings("1"));
            report.set("topics", admin.topics());
            admin.groups(report);
            report.set("transactions", admin.transactions());
            report.set("consumers", admin.consumers("invoices", "compacted", "trimmed"));
            TestData.capture(node, out, report);
        }
        return report;
    }

    private void dynamicSettings(ObjectNode story) throws Exception {
        set(ConfigResource.Type.BROKER, "", "log.retention.ms", "432000000");
        set(ConfigResource.Type.BROKER, "", "log.retention.bytes", "5000000000");
        set(ConfigResource.Type.BROKER, "1", "log.retention.bytes", "7000000000");
        set(ConfigResource.Type.BROKER, "1", SECRET_SETTING, FAKE_SECRET);
        var credential = new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096);
        node.admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(
                "test-user", credential, Payloads.utf8("fake-password"), Payloads.utf8("fake-salt")))).all().get();
        story.putObject("secrets").put("setting", SECRET_SETTING).put("value", FAKE_SECRET)
                .put("scramUser", "test-user").put("scramSalt", "fake-salt");
    }

    /** Sets one setting, or with a null value removes it. */
    private void set(ConfigResource.Type type, String name, String setting, String value) throws Exception {
        var change = new AlterConfigOp(new ConfigEntry(setting, value), value == null ? AlterConfigOp.OpType.DELETE : AlterConfigOp.OpType.SET);
        node.admin.incrementalAlterConfigs(Map.of(new ConfigResource(type, name), List.of(change))).all().get();
    }

    private void topics(ObjectNode story) throws Exception {
        for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
            node.createTopic("codec-" + codec, 1);
            oddRecords("codec-" + codec, codec);
        }
        node.createTopic("log-append-time", 1, "message.timestamp.type=LogAppendTime");
        oddRecords("log-append-time", "lz4");
        node.createTopic("orders", 2, "retention.ms=86400000");
        node.createTopic("payments", 1, "retention.ms=2592000000", "retention.bytes=900000000");
        node.createTopic("trimmed", 1, SHORT_SEGMENTS);
        node.createTopic("compacted", 1, SHORT_SEGMENTS, "min.cleanable.dirty.ratio=0.01");
        node.createTopic("scratch", 1);
        try (var producer = Clients.producer(node.bootstrap, "linger.ms=10000")) {
            keyedRecords(producer, "orders", 0, 8);
            keyedRecords(producer, "orders", 1, 6);
            keyedRecords(producer, "payments", 0, 5);
            keyedRecords(producer, "trimmed", 0, 10);
            keyedRecords(producer, "compacted", 0, 14);
        }
        long logStart = Logs.baseOffsets(node.data.resolve("trimmed-0")).get(1) + 6;
        node.admin.deleteRecords(Map.of(new TopicPartition("trimmed", 0), RecordsToDelete.beforeOffset(logStart))).all().get();
        story.putObject("deleteRecords").put("partition", "trimmed-0").put("beforeOffset", logStart);
        set(ConfigResource.Type.TOPIC, "compacted", "cleanup.policy", "compact");
        Clients.await("the cleaner", () -> Files.readString(node.data.resolve("cleaner-offset-checkpoint")).contains("compacted"));
    }

    /** Five batches with every kind of key, value and header, and timestamps out of order. */
    private void oddRecords(String topic, String codec) {
        long time = System.currentTimeMillis() - 60_000;
        byte[][] contents = {null, new byte[0], BINARY, Payloads.utf8("día 日本語 🙂")};
        List<List<Header>> headers = List.of(List.of(),
                List.of(new RecordHeader("twice", Payloads.utf8("1")), new RecordHeader("twice", Payloads.utf8("2"))),
                List.of(new RecordHeader("null", null), new RecordHeader("", new byte[0]), new RecordHeader("clé", BINARY)));
        try (var producer = Clients.producer(node.bootstrap, "linger.ms=10000", "compression.type=" + codec)) {
            for (int i = 0; i < 20; i++) {
                byte[] value = i < 16 ? contents[i / 4] : Payloads.events(random, time, i == 19 ? 300 : 40);
                producer.send(new ProducerRecord<>(topic, 0, time + i * 100 + random.nextInt(400), contents[i % 4], value, headers.get(i % 3)));
                if (List.of(0, 5, 10, 16).contains(i)) {
                    producer.flush();
                }
            }
        }
    }

    /** Batches of four records on 20 keys, with a tombstone now and then. */
    private void keyedRecords(KafkaProducer<byte[], byte[]> producer, String topic, int partition, int batches) {
        long time = System.currentTimeMillis() - 600_000;
        for (int i = 1; i <= 4 * batches; i++, time += 1000) {
            byte[] value = i % 5 == 0 ? null : Payloads.utf8("{\"id\":" + i + ",\"amount\":" + random.nextInt(10_000) + ",\"currency\":\"EUR\"}");
            producer.send(new ProducerRecord<>(topic, partition, time, Payloads.utf8("key-" + random.nextInt(20)), value));
            if (i % 4 == 0) {
                producer.flush();
            }
        }
    }

    private void lateChanges(ObjectNode story) throws Exception {
        set(ConfigResource.Type.TOPIC, "orders", "retention.ms", "1209600000");
        set(ConfigResource.Type.TOPIC, "payments", "retention.bytes", null);
        node.admin.deleteTopics(List.of("scratch")).all().get();
        Clients.await("deleted files to go", () -> {
            try (var files = Files.walk(node.data)) {
                return files.noneMatch(file -> file.getFileName().toString().matches("scratch-.*|.*\\.deleted"));
            } catch (UncheckedIOException vanished) {
                return false;
            }
        });
        story.put("deletedTopic", "scratch").putArray("configChanges")
                .add("orders: retention.ms changed").add("payments: retention.bytes removed");
    }

    private void saveDescriptions(Path out) throws Exception {
        Files.writeString(out.resolve("topics.txt"), node.tool("kafka-topics", "--describe"));
        for (var saved : Map.of("topic-configs", "--entity-type topics", "topic-configs-all", "--entity-type topics --all",
                "broker-configs", "--entity-type brokers", "broker-configs-all", "--entity-type brokers --entity-name 1 --all").entrySet()) {
            Files.writeString(out.resolve(saved.getKey() + ".txt"), node.tool("kafka-configs", ("--describe " + saved.getValue()).split(" ")));
        }
    }
}
