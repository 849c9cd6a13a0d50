import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;

/** A topic that keeps seven days, with one partition blocked by microsecond timestamps and one healthy. */
final class IncidentCase {
    private static final String TOPIC = "events";
    private static final long DAY = 86_400_000;

    private final Random random = new Random(1);
    private final long now = System.currentTimeMillis();

    static ObjectNode write(Path out) throws Exception {
        ObjectNode report = TestData.describe("A whole log directory, copied before a retention check. The topic keeps "
                + "7 days. For two days, three weeks ago, a second producer sent microseconds as milliseconds to "
                + "partition 0. The payload field 'time' is the true time in ms.");
        // An index of six entries makes a segment roll every few batches.
        try (Node node = new Node("log.retention.hours=720", "log.index.interval.bytes=200", "log.index.size.max.bytes=48",
                "log.initial.task.delay.ms=0", "metadata.max.idle.interval.ms=0")) {
            node.createTopic(TOPIC, 2, "retention.ms=" + 7 * DAY, "message.timestamp.after.max.ms=" + Long.MAX_VALUE);
            report.set("story", new IncidentCase().produce(node));
            report.set("topics", new AdminReport(node).topics());
            TestData.capture(node, out, report);
            report.set("retention", retentionCheck(node, out.resolve("data")));
        }
        return report;
    }

    private ObjectNode produce(Node node) throws Exception {
        List<RecordMetadata> wrong = new ArrayList<>();
        try (var shop = Clients.producer(node.bootstrap, "linger.ms=10000");
                var forwarder = Clients.producer(node.bootstrap, "linger.ms=10000")) {
            for (int daysAgo = 27; daysAgo >= 0; daysAgo--) {
                long time = now - daysAgo * DAY - DAY / 2;
                if (daysAgo == 23 || daysAgo == 22) {
                    wrong.addAll(batch(forwarder, 0, time - 60_000, 1000));
                }
                batch(shop, 0, time, 1);
                if (daysAgo <= 12) {
                    batch(shop, 1, time, 1);
                }
            }
        }
        var partition = new TopicPartition(TOPIC, 0);
        long producerId = node.admin.describeProducers(List.of(partition)).partitionResult(partition).get().activeProducers()
                .stream().filter(producer -> producer.lastTimestamp() > now).findAny().orElseThrow().producerId();
        ObjectNode story = Json.object();
        story.putObject(TOPIC + "-0").put("kind", "microseconds").put("wrongUnitProducerId", producerId)
                .put("firstWrongUnitEventMs", wrong.get(0).timestamp() / 1000)
                .putPOJO("wrongUnitOffsets", wrong.stream().map(RecordMetadata::offset).toList());
        story.putObject(TOPIC + "-1").put("kind", "healthy").putNull("wrongUnitProducerId")
                .putNull("firstWrongUnitEventMs").putArray("wrongUnitOffsets");
        return story;
    }

    private List<RecordMetadata> batch(KafkaProducer<byte[], byte[]> producer, int partition, long time, long unitsPerMs) throws Exception {
        List<Future<RecordMetadata>> sent = new ArrayList<>();
        for (int i = 0; i < 6; i++, time += random.nextInt(1000)) {
            sent.add(producer.send(new ProducerRecord<>(TOPIC, partition, time * unitsPerMs, Payloads.key(random), Payloads.event(random, time))));
        }
        producer.flush();
        List<RecordMetadata> written = new ArrayList<>();
        for (var record : sent) {
            written.add(record.get());
        }
        return written;
    }

    /** Starts the broker again with frequent retention checks, and reports what they did. */
    private static ObjectNode retentionCheck(Node node, Path before) throws Exception {
        ObjectNode check = Json.object().put("checkedFromMs", System.currentTimeMillis());
        node.start("log.retention.check.interval.ms=500");
        List<String> names = List.of(TOPIC + "-0", TOPIC + "-1");
        for (String name : names) {
            Clients.await("retention in " + name, () -> !Logs.baseOffsets(node.data.resolve(name)).contains(0L));
        }
        Thread.sleep(2000);
        var after = new AdminReport(node).topics().get(TOPIC).get("partitions");
        ObjectNode partitions = check.put("checkedUntilMs", System.currentTimeMillis()).putObject("partitions");
        for (String name : names) {
            Map<Long, String> reasons = Logs.deletionReasons(Files.readString(node.dir.resolve("broker.log")), name);
            List<Long> existed = Logs.baseOffsets(before.resolve(name));
            List<Long> left = Logs.baseOffsets(node.data.resolve(name));
            partitions.putObject(name).putPOJO("deleted", reasons.keySet()).putPOJO("reasons", reasons.values())
                    .putPOJO("kept", left.stream().filter(existed::contains).toList())
                    .putPOJO("created", left.stream().filter(base -> !existed.contains(base)).toList())
                    .set("logStartOffsetAfter", after.get(names.indexOf(name) + "").get("logStartOffset"));
        }
        return check;
    }
}
