import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.TreeMap;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;

/**
 * {@code Broker [NAME=VALUE...]}: a one-node KRaft broker in the working directory, for
 * {@code kafka.sh start}. Settings of an earlier start are kept, and the ports are new each time.
 */
public final class Broker {
    private static final Path SETTINGS = Path.of("server.properties");

    /** Only what one small node needs; everything else keeps Kafka's default. */
    private static final String[] DEFAULTS = {
        "process.roles=broker,controller",
        "node.id=1",
        "controller.listener.names=CONTROLLER",
        "log.dirs=data",
        "group.initial.rebalance.delay.ms=0",
        "log.cleaner.dedupe.buffer.size=4194304",
        "offsets.topic.num.partitions=3",
        "offsets.topic.replication.factor=1",
        "share.coordinator.state.topic.min.isr=1",
        "share.coordinator.state.topic.num.partitions=1",
        "share.coordinator.state.topic.replication.factor=1",
        "transaction.state.log.min.isr=1",
        "transaction.state.log.num.partitions=2",
        "transaction.state.log.replication.factor=1",
    };

    public static void main(String[] args) throws IOException {
        Properties settings = new Properties();
        settings.putAll(Clients.settings(DEFAULTS));
        if (Files.exists(SETTINGS)) {
            settings.putAll(Clients.settings(Files.readAllLines(SETTINGS).toArray(String[]::new)));
        }
        settings.putAll(Clients.settings(args));
        String address = listenOnFreePorts(settings);
        Files.write(SETTINGS, new TreeMap<>(settings).entrySet().stream().map(Object::toString).toList());

        KafkaConfig config = KafkaConfig.fromProps(settings, false);
        if (!Files.exists(Path.of(config.metadataLogDir(), "meta.properties"))) {
            format();
        }
        KafkaRaftServer server = new KafkaRaftServer(config, Time.SYSTEM);
        try {
            server.startup();
        } catch (Throwable failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(server::shutdown));
        Files.writeString(Path.of("bootstrap"), address + "\n");
        server.awaitShutdown();
    }

    private static String listenOnFreePorts(Properties settings) throws IOException {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        try (var first = new ServerSocket(0, 1, loopback); var second = new ServerSocket(0, 1, loopback)) {
            String broker = "127.0.0.1:" + first.getLocalPort();
            String controller = "127.0.0.1:" + second.getLocalPort();
            settings.put("listeners", "PLAINTEXT://" + broker + ",CONTROLLER://" + controller);
            settings.put("controller.quorum.voters", settings.get("node.id") + "@" + controller);
            return broker;
        }
    }

    private static void format() {
        String[] args = {"format", "--config", SETTINGS.toString(), "--cluster-id=" + Uuid.randomUuid()};
        if (StorageTool.execute(args, System.out) != 0) {
            throw new IllegalStateException("formatting failed");
        }
    }
}
