import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;

/**
 * {@code Produce BOOTSTRAP [PRODUCER_SETTING=VALUE...]}: sends the JSON lines of standard input and
 * prints each record's offset. Fields: {@code topic}, and optionally {@code partition} (0),
 * {@code timestamp} (now), {@code key} and {@code value} (text), and {@code flush} to end the batch.
 */
public final class Produce {
    public static void main(String[] args) throws Exception {
        List<Future<RecordMetadata>> sent = new ArrayList<>();
        try (var producer = Clients.producer(args[0], Clients.rest(args, 1));
                var lines = Json.MAPPER.readerFor(JsonNode.class).<JsonNode>readValues(System.in)) {
            while (lines.hasNext()) {
                JsonNode line = lines.next();
                Long timestamp = line.hasNonNull("timestamp") ? line.get("timestamp").asLong() : null;
                sent.add(producer.send(new ProducerRecord<>(line.required("topic").asText(),
                        line.path("partition").asInt(), timestamp, bytes(line, "key"), bytes(line, "value"))));
                if (line.path("flush").asBoolean()) {
                    producer.flush();
                }
            }
        }
        for (Future<RecordMetadata> record : sent) {
            System.out.println(record.get().offset());
        }
    }

    private static byte[] bytes(JsonNode line, String field) {
        return line.hasNonNull(field) ? line.get(field).asText().getBytes(StandardCharsets.UTF_8) : null;
    }
}
