import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import kafka.server.KafkaConfig;
import kafka.server.KafkaServer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.ZooDefs.Ids;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;
import scala.Option;

/** ZooKeeper and brokers 1 and 2, on loopback in this process. Broker 1 is the first controller. */
final class Cluster implements AutoCloseable {
    static final Map<String, String> SETTINGS = new TreeMap<>(Map.of(
            "auto.create.topics.enable", "false",
            "controlled.shutdown.retry.backoff.ms", "100",
            "log.cleaner.dedupe.buffer.size", "4194304",
            "log.flush.offset.checkpoint.interval.ms", "500",
            "log.index.size.max.bytes", "1200",
            "log.initial.task.delay.ms", "0",
            "log.segment.delete.delay.ms", "500",
            "replica.fetch.max.bytes", "1024",
            "replica.high.watermark.checkpoint.interval.ms", "500"));

    private final Path dir = Files.createTempDirectory("kafka-zookeeper");
    private final ZooKeeperServer zookeeper = new ZooKeeperServer(dir.toFile(), dir.toFile(), 500);
    private final ServerCnxnFactory connections = ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 0);
    private final Map<Integer, KafkaServer> brokers = new TreeMap<>();
    final String bootstrap;
    final Admin admin;

    Cluster() throws Exception {
        connections.startup(zookeeper);
        bootstrap = start(1);
        start(2);
        admin = Admin.create(Map.of("bootstrap.servers", bootstrap));
    }

    String start(int id) throws IOException {
        String address;
        try (var free = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            address = "127.0.0.1:" + free.getLocalPort();
        }
        Properties settings = new Properties();
        settings.putAll(SETTINGS);
        settings.putAll(Map.of("broker.id", String.valueOf(id), "log.dirs", logDir(id).toString(),
                "listeners", "PLAINTEXT://" + address, "zookeeper.connect", "127.0.0.1:" + connections.getLocalPort()));
        var broker = new KafkaServer(KafkaConfig.fromProps(settings, false), Time.SYSTEM, Option.empty(), false);
        broker.startup();
        brokers.put(id, broker);
        return address;
    }

    void stop(int id) {
        brokers.remove(id).shutdown();
    }

    boolean running(int id) {
        return brokers.containsKey(id);
    }

    Path logDir(int id) {
        return dir.resolve("broker-" + id);
    }

    List<String> topicsMarkedForDeletion() throws Exception {
        return zookeeper.getZKDatabase().getChildren("/admin/delete_topics", null, null);
    }

    /** Files a deletion request and unseats the controller in one step, so that the next controller finds it. */
    void deleteDuringControllerChange(String topic) throws Exception {
        try (var client = new ZooKeeper("127.0.0.1:" + connections.getLocalPort(), 10_000, event -> {})) {
            client.multi(List.of(Op.delete("/controller", -1),
                    Op.create("/admin/delete_topics/" + topic, new byte[0], Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT)));
        }
    }

    /** Saves what one of Kafka's tools prints. They end their JVM, so each gets its own. */
    void saveOutput(Path file, String toolClass, String args) throws Exception {
        List<String> command = new ArrayList<>(List.of("java", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
                toolClass, "--bootstrap-server", bootstrap));
        command.addAll(List.of(args.split(" ")));
        if (new ProcessBuilder(command).redirectOutput(file.toFile()).redirectError(Redirect.INHERIT).start().waitFor() != 0) {
            throw new IOException(command + " failed: " + Files.readString(file));
        }
    }

    @Override
    public void close() throws IOException {
        admin.close();
        List.of(2, 1).stream().filter(this::running).forEach(this::stop);
        connections.shutdown();
        Utils.delete(dir.toFile());
    }
}
