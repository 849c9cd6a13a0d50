import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.zip.CRC32;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicExistsException;

/**
 * {@code Load BOOTSTRAP SECONDS}: keeps a broker rolling, compacting and deleting. Prints {@code ready}
 * once its topics exist.
 *
 * <p>A value is a sequence number, a flag that is 1 in an aborted transaction, filler, and the CRC-32 of
 * the topic, the key and all that. Outside {@code transactions}, the sequence number is the offset.
 */
public final class Load {
    private static String bootstrap;
    private static long deadline;

    public static void main(String[] args) throws Exception {
        bootstrap = args[0];
        var threads = Executors.newCachedThreadPool();
        try (Admin admin = Clients.admin(bootstrap)) {
            String compact = "min.cleanable.dirty.ratio=0.01";
            create(admin, "expiring", "retention.ms=1500");
            create(admin, "preallocated", "retention.bytes=200000", "preallocate=true");
            create(admin, "compacted", "cleanup.policy=compact", compact, "delete.retention.ms=500");
            create(admin, "transactions", "cleanup.policy=compact,delete", compact, "delete.retention.ms=500", "retention.ms=8000");
            System.out.println("ready");
            deadline = System.currentTimeMillis() + 1000 * Long.parseLong(args[1]);
            List<Callable<Object>> work = List.of(
                    () -> produce("expiring", "none", Long.MAX_VALUE),
                    () -> produce("preallocated", "lz4", Long.MAX_VALUE),
                    () -> produce("compacted", "zstd", Long.MAX_VALUE),
                    () -> transact("first"),
                    () -> transact("second"),
                    () -> recreate(admin));
            for (var outcome : threads.invokeAll(work)) {
                outcome.get();
            }
        } finally {
            threads.shutdown();
        }
    }

    private static boolean isRunning() {
        return System.currentTimeMillis() < deadline;
    }

    private static void create(Admin admin, String name, String... settings) throws Exception {
        Map<String, String> config = Clients.settings(settings);
        config.putAll(Map.of("internal.segment.bytes", "40000", "index.interval.bytes", "1000"));
        Clients.await("the topic " + name, () -> {
            try {
                admin.createTopics(List.of(new NewTopic(name, 1, (short) 1).configs(config))).all().get();
                return true;
            } catch (ExecutionException e) {
                if (e.getCause() instanceof TopicExistsException) {
                    return false;
                }
                throw e;
            }
        });
    }

    private static ProducerRecord<byte[], byte[]> record(String topic, long sequence, boolean aborted, Random random) {
        byte[] key = ("key-" + random.nextInt(300)).getBytes(StandardCharsets.UTF_8);
        byte[] filler = new byte[random.nextInt(400)];
        random.nextBytes(filler);
        ByteBuffer value = ByteBuffer.allocate(13 + filler.length).putLong(sequence).put((byte) (aborted ? 1 : 0)).put(filler);
        CRC32 crc = new CRC32();
        crc.update(topic.getBytes(StandardCharsets.UTF_8));
        crc.update(key);
        crc.update(value.array(), 0, value.position());
        return new ProducerRecord<>(topic, 0, key, value.putInt((int) crc.getValue()).array());
    }

    private static Object produce(String topic, String codec, long count) throws Exception {
        Random random = new Random(topic.hashCode());
        try (var producer = Clients.producer(bootstrap, "compression.type=" + codec, "linger.ms=0")) {
            for (long sequence = 0; sequence < count && isRunning(); Thread.sleep(10)) {
                var sent = new ArrayList<Future<?>>();
                for (int burst = random.nextInt(20); burst >= 0; burst--) {
                    sent.add(producer.send(record(topic, sequence++, false, random)));
                }
                for (var outcome : sent) {
                    outcome.get();
                }
            }
        }
        return null;
    }

    private static Object transact(String id) throws Exception {
        Random random = new Random(id.hashCode());
        try (var producer = Clients.producer(bootstrap, "transactional.id=" + id, "retry.backoff.ms=10")) {
            producer.initTransactions();
            for (long sequence = 0; isRunning(); ) {
                boolean aborted = random.nextBoolean();
                producer.beginTransaction();
                for (int count = random.nextInt(30); count >= 0; count--) {
                    producer.send(record("transactions", sequence++, aborted, random));
                }
                producer.flush();
                if (aborted) {
                    producer.abortTransaction();
                } else {
                    producer.commitTransaction();
                }
            }
        }
        return null;
    }

    private static Object recreate(Admin admin) throws Exception {
        while (isRunning()) {
            create(admin, "recreated");
            produce("recreated", "gzip", 600);
            admin.deleteRecords(Map.of(new TopicPartition("recreated", 0), RecordsToDelete.beforeOffset(-1))).all().get();
            Thread.sleep(300);
            admin.deleteTopics(List.of("recreated")).all().get();
        }
        return null;
    }
}
