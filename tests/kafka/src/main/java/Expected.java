import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.checkpoint.OffsetCheckpointFile;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.tools.DumpLogSegments;

/** Writes a case's {@code expected} directory: what Kafka's own classes read from a copy of its data. */
final class Expected {
    private static final Map<String, String> DECODERS = Map.of("__consumer_offsets", "--offsets-decoder",
            "__transaction_state", "--transaction-log-decoder", "__cluster_metadata", "--cluster-metadata-decoder");

    private Expected() {}

    static void write(Path caseDir) throws Exception {
        Path copy = Files.createTempDirectory("kafka-expected");
        TestData.copy(caseDir.resolve("data"), copy);
        var logStarts = new OffsetCheckpointFile(copy.resolve("log-start-offset-checkpoint").toFile(), new LogDirFailureChannel(1)).read();
        for (Path dir : TestData.list(copy).stream().filter(Files::isDirectory).toList()) {
            Path out = Files.createDirectories(caseDir.resolve("expected").resolve(dir.getFileName()));
            var partition = UnifiedLog.parseTopicPartitionName(dir.toFile());
            dumps(dir, DECODERS.get(partition.topic()), out);
            // A broker always recovers its metadata log, whose indexes it leaves padded.
            boolean clean = !partition.topic().equals("__cluster_metadata");
            try (UnifiedLog log = Logs.open(dir, Map.of(), logStarts.getOrDefault(partition, 0L), System.currentTimeMillis(), clean)) {
                Json.write(out.resolve("segments.json"), segments(log));
                List<ObjectNode> records = records(log);
                Files.write(out.resolve("records.jsonl"), records.stream().map(Object::toString).toList());
                Json.write(out.resolve("lookups.json"), lookups(log, records));
            }
        }
        Utils.delete(copy.toFile());
    }

    private static void dumps(Path dir, String decoder, Path out) throws Exception {
        for (Path file : TestData.list(dir)) {
            String name = file.getFileName().toString();
            if (name.matches(".*\\.(log|checkpoint)")) {
                dump(file, out.resolve(name + ".dump.txt"), "--print-data-log");
                if (decoder != null) {
                    dump(file, out.resolve(name + ".decoded.txt"), decoder);
                }
            } else if (name.matches(".*\\.(index|timeindex|txnindex|snapshot)")) {
                dump(file, out.resolve(name + ".dump.txt"));
            }
        }
    }

    private static void dump(Path file, Path out, String... flags) throws Exception {
        List<String> args = new ArrayList<>(List.of("--files", file.toString()));
        args.addAll(List.of(flags));
        var printed = new ByteArrayOutputStream();
        PrintStream stdout = System.out;
        PrintStream stderr = System.err;
        // The tool calls every compaction gap, and every segment that starts above 0, non-consecutive.
        System.setErr(new PrintStream(OutputStream.nullOutputStream()));
        System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
        try {
            DumpLogSegments.main(args.toArray(String[]::new));
        } finally {
            System.setOut(stdout);
            System.setErr(stderr);
        }
        Files.writeString(out, printed.toString(StandardCharsets.UTF_8).replace(file.getParent().getParent() + "/", ""));
    }

    private static ObjectNode segments(UnifiedLog log) throws IOException {
        ObjectNode answer = Json.object().put("logStartOffset", log.logStartOffset()).put("logEndOffset", log.logEndOffset());
        ArrayNode segments = answer.putArray("segments");
        for (LogSegment segment : log.logSegments()) {
            segments.addObject().put("baseOffset", segment.baseOffset()).put("size", segment.size())
                    .put("fileSize", segment.log().file().length()).put("maxTimestamp", segment.maxTimestampSoFar())
                    .put("largestTimestamp", segment.largestTimestamp()).put("nextOffset", segment.readNextOffset())
                    .put("mtime", segment.lastModified());
        }
        return answer;
    }

    private static List<ObjectNode> records(UnifiedLog log) {
        List<ObjectNode> records = new ArrayList<>();
        for (LogSegment segment : log.logSegments()) {
            for (var batch : segment.log().batches()) {
                if (!batch.isControlBatch()) {
                    batch.forEach(record -> records.add(Json.record(record.offset(), record.timestamp(),
                            Utils.toNullableArray(record.key()), Utils.toNullableArray(record.value()), record.headers())));
                }
            }
        }
        return records;
    }

    /** Asks at, just before and just after the timestamps of about eight records, and at both extremes. */
    private static ObjectNode lookups(UnifiedLog log, List<ObjectNode> records) {
        var targets = new TreeSet<>(List.of(0L, Long.MAX_VALUE));
        for (int i = records.size() - 1; i >= 0; i -= 1 + records.size() / 8) {
            long timestamp = records.get(i).get("timestamp").asLong();
            targets.addAll(List.of(timestamp - 1, timestamp, timestamp + 1));
        }
        ObjectNode answer = Json.object().put("confirmedByLiveBroker", false);
        ArrayNode lookups = answer.putArray("lookups");
        for (long target : targets.tailSet(0L)) {
            var found = log.fetchOffsetByTimestamp(target, Optional.empty()).timestampAndOffsetOpt();
            lookups.addObject().put("target", target).put("offset", found.map(hit -> hit.offset).orElse(null))
                    .put("timestamp", found.map(hit -> hit.timestamp).orElse(null));
        }
        return answer;
    }
}
