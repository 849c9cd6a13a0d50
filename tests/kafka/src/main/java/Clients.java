import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's clients, set up from {@code NAME=VALUE} strings. */
final class Clients {
    private Clients() {}

    static Map<String, String> settings(String... pairs) {
        Map<String, String> settings = new HashMap<>();
        for (String pair : pairs) {
            String[] parts = pair.split("=", 2);
            if (parts.length != 2) {
                throw new IllegalArgumentException("expected NAME=VALUE: " + pair);
            }
            settings.put(parts[0], parts[1]);
        }
        return settings;
    }

    static String[] rest(String[] args, int from) {
        return Arrays.copyOfRange(args, from, args.length);
    }

    static Admin admin(String bootstrap) {
        return Admin.create(config(bootstrap));
    }

    static KafkaProducer<byte[], byte[]> producer(String bootstrap, String... pairs) {
        return new KafkaProducer<>(config(bootstrap, pairs), new ByteArraySerializer(), new ByteArraySerializer());
    }

    static KafkaConsumer<byte[], byte[]> consumer(String bootstrap, String... pairs) {
        Map<String, Object> config = config(bootstrap, pairs);
        config.putIfAbsent("enable.auto.commit", "false");
        config.putIfAbsent("auto.offset.reset", "earliest");
        config.putIfAbsent("fetch.max.wait.ms", "50");
        return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    static Map<String, Object> config(String bootstrap, String... pairs) {
        Map<String, Object> config = new HashMap<>(settings(pairs));
        config.put("bootstrap.servers", bootstrap);
        return config;
    }

    /** Waits up to two minutes for a condition. */
    static void await(String what, Callable<Boolean> condition) throws Exception {
        long deadline = System.currentTimeMillis() + 120_000;
        while (!condition.call()) {
            if (System.currentTimeMillis() > deadline) {
                throw new IllegalStateException("timed out waiting for " + what);
            }
            Thread.sleep(100);
        }
    }
}
