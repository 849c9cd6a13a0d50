import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.header.Header;

/** The JSON in which Kafka's answers are handed to the Rust tests. */
final class Json {
    static final ObjectMapper MAPPER = new ObjectMapper();

    private Json() {}

    static ObjectNode object() {
        return MAPPER.createObjectNode();
    }

    /** One line of {@code records.jsonl}; bytes are base64. */
    static ObjectNode record(long offset, long timestamp, byte[] key, byte[] value, Header[] headers) {
        ObjectNode record = object().put("offset", offset).put("timestamp", timestamp).put("key", key).put("value", value);
        ArrayNode list = record.putArray("headers");
        for (Header header : headers) {
            list.addObject().put("key", header.key()).put("value", header.value());
        }
        return record;
    }

    static void write(Path file, Object value) throws IOException {
        Files.createDirectories(file.getParent());
        Files.writeString(file, MAPPER.writerWithDefaultPrettyPrinter().writeValueAsString(value) + "\n");
    }
}
