import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Utils;

/** {@code StuckDeletions DIR}: replaces the two ZooKeeper cases of {@code testdata/}. */
public final class StuckDeletions {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String DELETED = "retired";
    private static final String HEALTHY = "orders";

    private final Cluster cluster;
    private final ObjectNode report = JSON.createObjectNode();

    private StuckDeletions(Cluster cluster) {
        this.cluster = cluster;
    }

    public static void main(String[] args) throws Exception {
        // ZooKeeper installs a default handler that would only log the failure.
        Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> failure.printStackTrace());
        try (Cluster cluster = new Cluster()) {
            new StuckDeletions(cluster).offlineReplica(Path.of(args[0], "zookeeper-offline-replica"));
        }
        try (Cluster cluster = new Cluster()) {
            new StuckDeletions(cluster).reassignment(Path.of(args[0], "zookeeper-reassignment"));
        }
    }

    private void offlineReplica(Path out) throws Exception {
        report.put("description", "Kafka 3.9 under ZooKeeper. Broker 2 was shut down, and then the topic 'retired', with "
                + "replicas on both brokers, was deleted. The request succeeded at once.");
        create(HEALTHY, Map.of(0, List.of(1, 2)), 5);
        create(DELETED, Map.of(0, List.of(1, 2), 1, List.of(2, 1)), 10);
        cluster.stop(2);
        cluster.admin.deleteTopics(List.of(DELETED)).all().get();
        story("offline-replica").put("offlineBroker", 2);
        capture(out);
        tryRemedy("start broker 2", () -> cluster.start(2));
        finish(out);
    }

    private void reassignment(Path out) throws Exception {
        report.put("description", "Kafka 3.9 under ZooKeeper. Two topics were deleted while their partition 0 was moving "
                + "from broker 1 to broker 2 under a throttle. 'short-lived' went at once: a sitting controller does not "
                + "wait for a reassignment. The request for 'retired' was filed in ZooKeeper during a controller change, "
                + "and the new controller held it back. 'remedies' says what was then tried, in order.");
        create(HEALTHY, Map.of(0, List.of(1, 2)), 5);
        throttle(10);
        createAndMove("short-lived");
        cluster.admin.deleteTopics(List.of("short-lived")).all().get();
        await(() -> cluster.topicsMarkedForDeletion().isEmpty());
        report.withObject("/topics").remove("short-lived");
        createAndMove(DELETED);
        cluster.deleteDuringControllerChange(DELETED);
        story("reassignment").put("deletedAtOnce", "short-lived")
                .putObject("reassignment").put("partition", DELETED + "-0").put("from", 1).put("to", 2);
        capture(out);
        tryRemedy("lift the throttle", () -> throttle(100_000_000));
        tryRemedy("cancel the reassignment", () -> cluster.admin
                .alterPartitionReassignments(Map.of(new TopicPartition(DELETED, 0), Optional.empty())).all().get());
        tryRemedy("restart broker 2", () -> {
            cluster.stop(2);
            cluster.start(2);
        });
        finish(out);
    }

    private void createAndMove(String topic) throws Exception {
        create(topic, Map.of(0, List.of(1), 1, List.of(2)), 30);
        set(ConfigResource.Type.TOPIC, topic, "leader.replication.throttled.replicas", "0:1");
        set(ConfigResource.Type.TOPIC, topic, "follower.replication.throttled.replicas", "0:2");
        Thread.sleep(1000);
        var move = Optional.of(new NewPartitionReassignment(List.of(2)));
        cluster.admin.alterPartitionReassignments(Map.of(new TopicPartition(topic, 0), move)).all().get();
        await(() -> Files.exists(cluster.logDir(2).resolve(topic + "-0")));
    }

    private void create(String topic, Map<Integer, List<Integer>> replicas, int batches) throws Exception {
        cluster.admin.createTopics(List.of(new NewTopic(topic, replicas).configs(Map.of("retention.ms", "1209600000")))).all().get();
        report.withObject("/topics/" + topic).putPOJO("replicas", new TreeMap<>(replicas))
                .putObject("configOverrides").put("retention.ms", "1209600000");
        try (var producer = new KafkaProducer<>(Map.of("bootstrap.servers", cluster.bootstrap), new StringSerializer(), new StringSerializer())) {
            for (int i = 0; i < batches * replicas.size(); i++) {
                String value = "{\"id\":" + i + ",\"note\":\"" + "filler ".repeat(40) + "\"}";
                producer.send(new ProducerRecord<>(topic, i % replicas.size(), "key-" + i, value)).get();
            }
        }
        // Lets followers learn the last high watermark.
        Thread.sleep(1500);
    }

    private void throttle(long bytesPerSecond) throws Exception {
        for (String broker : List.of("1", "2")) {
            set(ConfigResource.Type.BROKER, broker, "leader.replication.throttled.rate", String.valueOf(bytesPerSecond));
            set(ConfigResource.Type.BROKER, broker, "follower.replication.throttled.rate", String.valueOf(bytesPerSecond));
        }
        Thread.sleep(1000);
    }

    private void set(ConfigResource.Type type, String name, String setting, String value) throws Exception {
        var change = new AlterConfigOp(new ConfigEntry(setting, value), AlterConfigOp.OpType.SET);
        cluster.admin.incrementalAlterConfigs(Map.of(new ConfigResource(type, name), List.of(change))).all().get();
    }

    private ObjectNode story(String heldUpBy) {
        return report.putObject("story").put("deletedTopic", DELETED).put("healthyTopic", HEALTHY).put("heldUpBy", heldUpBy);
    }

    private void capture(Path out) throws Exception {
        // Whatever the cluster can delete is gone after this long.
        Thread.sleep(5000);
        Utils.delete(out.toFile());
        Path describe = Files.createDirectories(out.resolve("describe"));
        cluster.saveOutput(describe.resolve("topics.txt"), "org.apache.kafka.tools.TopicCommand", "--describe");
        cluster.saveOutput(describe.resolve("topic-configs.txt"), "kafka.admin.ConfigCommand", "--describe --entity-type topics");
        cluster.saveOutput(describe.resolve("broker-configs.txt"), "kafka.admin.ConfigCommand", "--describe --entity-type brokers");
        cluster.saveOutput(describe.resolve("reassignments.txt"), "org.apache.kafka.tools.reassign.ReassignPartitionsCommand", "--list");
        ObjectNode states = report.putObject("brokers");
        for (int id : List.of(1, 2)) {
            copy(cluster.logDir(id), out.resolve("broker-" + id));
            states.put("broker-" + id, cluster.running(id) ? "running" : "clean-shutdown");
        }
        if (!cluster.topicsMarkedForDeletion().equals(List.of(DELETED))) {
            throw new IllegalStateException("the deletion was not held up");
        }
        report.put("captureTimeMs", System.currentTimeMillis()).putPOJO("brokerConfig", Cluster.SETTINGS)
                .putPOJO("markedForDeletionInZooKeeper", cluster.topicsMarkedForDeletion());
    }

    private interface Remedy {
        void apply() throws Exception;
    }

    /** If the deletion is still pending, tries something and notes whether it has finished 20 s later. */
    private void tryRemedy(String name, Remedy remedy) throws Exception {
        if (cluster.topicsMarkedForDeletion().isEmpty()) {
            return;
        }
        ObjectNode outcome = report.withArray("remedies").addObject().put("tried", name);
        try {
            remedy.apply();
        } catch (ExecutionException refusal) {
            outcome.put("refused", refusal.getCause().toString());
        }
        outcome.put("deletionFinished", within(20, () -> cluster.topicsMarkedForDeletion().isEmpty()));
    }

    private void finish(Path out) throws Exception {
        Files.writeString(out.resolve("case.json"), JSON.writerWithDefaultPrettyPrinter().writeValueAsString(report) + "\n");
    }

    private static void copy(Path from, Path to) throws Exception {
        try (var files = Files.walk(from)) {
            for (Path file : files.toList()) {
                Files.copy(file, to.resolve(from.relativize(file)));
            }
        }
    }

    private static void await(Callable<Boolean> condition) throws Exception {
        if (!within(60, condition)) {
            throw new IllegalStateException("timed out");
        }
    }

    private static boolean within(int seconds, Callable<Boolean> condition) throws Exception {
        for (int tries = 0; tries < seconds * 10 && !condition.call(); tries++) {
            Thread.sleep(100);
        }
        return condition.call();
    }
}
