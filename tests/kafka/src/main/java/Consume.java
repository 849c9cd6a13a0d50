import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * {@code Consume BOOTSTRAP TOPIC PARTITION [CONSUMER_SETTING=VALUE...]}: prints a partition from its
 * start to its present end as {@code records.jsonl} lines.
 */
public final class Consume {
    public static void main(String[] args) {
        var partition = new TopicPartition(args[1], Integer.parseInt(args[2]));
        for (var record : toEnd(args[0], partition, Clients.rest(args, 3))) {
            System.out.println(Json.record(
                    record.offset(), record.timestamp(), record.key(), record.value(), record.headers().toArray()));
        }
    }

    static List<ConsumerRecord<byte[], byte[]>> toEnd(String bootstrap, TopicPartition partition, String... settings) {
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        try (var consumer = Clients.consumer(bootstrap, settings)) {
            consumer.assign(List.of(partition));
            consumer.seekToBeginning(List.of(partition));
            long end = consumer.endOffsets(List.of(partition)).get(partition);
            long deadline = System.currentTimeMillis() + 120_000;
            while (consumer.position(partition) < end) {
                if (System.currentTimeMillis() > deadline) {
                    throw new IllegalStateException("stuck at offset " + consumer.position(partition) + " of " + end);
                }
                consumer.poll(Duration.ofMillis(100)).forEach(records::add);
            }
        }
        return records;
    }
}
