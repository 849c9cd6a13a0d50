import java.io.OutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.TopicPartition;

/**
 * {@code Member BOOTSTRAP GROUP TOPICS COMMITS [CONSUMER_SETTING=VALUE...]}: joins a group, commits,
 * prints {@code ready} and stays until standard input ends. TOPICS is {@code a,b} or
 * {@code regex:PATTERN}; if it is empty, the commits are standalone. COMMITS is
 * {@code topic:partition:offset[:metadata],...} and may be empty.
 */
public final class Member implements AutoCloseable {
    private final KafkaConsumer<byte[], byte[]> consumer;
    private final Thread poller = new Thread(this::pollUntilClosed);
    private volatile boolean closed;

    public static void main(String[] args) throws Exception {
        try (var member = new Member(args[0], args[1], args[2], args[3], Clients.rest(args, 4))) {
            System.out.println("ready");
            System.in.transferTo(OutputStream.nullOutputStream());
        }
    }

    Member(String bootstrap, String group, String topics, String commits, String... settings) throws Exception {
        String[] all = Arrays.copyOf(settings, settings.length + 1);
        all[settings.length] = "group.id=" + group;
        consumer = Clients.consumer(bootstrap, all);
        if (!topics.isEmpty()) {
            subscribe(topics);
            Clients.await("an assignment in " + group, () -> {
                consumer.poll(Duration.ofMillis(100));
                return !consumer.assignment().isEmpty();
            });
        }
        if (!commits.isEmpty()) {
            consumer.commitSync(offsets(commits));
        }
        if (!topics.isEmpty()) {
            poller.setDaemon(true);
            poller.start();
        }
    }

    private void subscribe(String topics) {
        if (topics.startsWith("regex:")) {
            consumer.subscribe(new SubscriptionPattern(topics.substring("regex:".length())));
        } else {
            consumer.subscribe(List.of(topics.split(",")));
        }
    }

    static Map<TopicPartition, OffsetAndMetadata> offsets(String commits) {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (String commit : commits.split(",")) {
            String[] parts = commit.split(":", 4);
            offsets.put(new TopicPartition(parts[0], Integer.parseInt(parts[1])),
                    new OffsetAndMetadata(Long.parseLong(parts[2]), parts.length > 3 ? parts[3] : ""));
        }
        return offsets;
    }

    private void pollUntilClosed() {
        while (!closed) {
            consumer.poll(Duration.ofMillis(200));
        }
    }

    @Override
    public void close() throws InterruptedException {
        close(Duration.ofSeconds(30));
    }

    void close(Duration timeout) throws InterruptedException {
        closed = true;
        poller.join();
        consumer.close(CloseOptions.timeout(timeout));
    }
}
