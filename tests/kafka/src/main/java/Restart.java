import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.UnifiedLog;

/**
 * {@code Restart INDEX_INTERVAL clean|unclean PARTITION_DIR...}: loads each partition as a starting broker
 * does, which changes it, and prints a JSON line of what is left.
 */
public final class Restart {
    public static void main(String[] args) {
        var settings = Map.of("index.interval.bytes", args[0], "segment.index.bytes", "4096");
        for (String dir : Clients.rest(args, 2)) {
            ObjectNode outcome = Json.object();
            try (UnifiedLog log = Logs.open(Path.of(dir), settings, 0, System.currentTimeMillis(), args[1].equals("clean"))) {
                var segments = outcome.put("outcome", "loads").put("log_end_offset", log.logEndOffset()).putArray("segments");
                for (LogSegment segment : log.logSegments()) {
                    long max = segment.maxTimestampSoFar();
                    segments.addObject().put("base_offset", segment.baseOffset()).put("size", segment.size())
                            .put("max_timestamp", max == -1 ? null : Long.valueOf(max));
                }
            } catch (Exception e) {
                if (outcome.isEmpty()) {
                    outcome.put("outcome", "fails").put("reason", e.toString());
                }
            }
            System.out.println(outcome);
        }
    }
}
