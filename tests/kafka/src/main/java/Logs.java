import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.server.util.Scheduler;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.ProducerStateManagerConfig;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.log.metrics.BrokerTopicStats;

/** Kafka's log class without a broker around it. It writes to the directory, so give it a copy. */
final class Logs {
    private static final BrokerTopicStats STATS = new BrokerTopicStats();
    private static final Pattern SEGMENT = Pattern.compile("LogSegment\\(baseOffset=(\\d+)");

    private Logs() {}

    static UnifiedLog open(Path dir, Map<String, ?> settings, long logStartOffset, long now, boolean clean) throws IOException {
        return UnifiedLog.create(dir.toFile(), new LogConfig(settings), logStartOffset, 0, new Idle(), STATS, new Stopped(now),
                900_000, new ProducerStateManagerConfig(86_400_000, false), 600_000, new LogDirFailureChannel(1),
                clean, Optional.empty());
    }

    static List<Long> baseOffsets(UnifiedLog log) {
        return log.logSegments().stream().map(LogSegment::baseOffset).toList();
    }

    /** The base offsets that a partition's directory holds. */
    static List<Long> baseOffsets(Path dir) throws IOException {
        try (var files = Files.list(dir)) {
            return files.filter(file -> file.toString().endsWith(".log"))
                    .map(file -> UnifiedLog.offsetFromFile(file.toFile())).sorted().toList();
        }
    }

    /** Why each segment of a partition was deleted, by base offset, from Kafka's own log messages. */
    static Map<Long, String> deletionReasons(String messages, String partition) {
        Map<Long, String> reasons = new LinkedHashMap<>();
        for (String line : messages.lines().toList()) {
            if (line.contains("partition=" + partition + ",") && line.contains("Deleting segment") && line.contains("due to")) {
                SEGMENT.matcher(line).results().forEach(match -> reasons.put(Long.valueOf(match.group(1)), reason(line)));
            }
        }
        return reasons;
    }

    private static String reason(String message) {
        return Map.of("log start offset", "logStartOffset", "retention size", "size",
                        "largest record timestamp", "time", "last modified time", "mtime")
                .entrySet().stream().filter(words -> message.contains(words.getKey())).findAny().orElseThrow().getValue();
    }

    private record Stopped(long milliseconds) implements Time {
        @Override
        public long nanoseconds() {
            return TimeUnit.MILLISECONDS.toNanos(milliseconds);
        }

        @Override
        public void sleep(long ms) {}
    }

    /** Never runs a task: flushing and unlinking in the background only cost time here. */
    private static final class Idle implements Scheduler {
        private static final ScheduledFuture<?> NOTHING = nothing();

        private static ScheduledFuture<?> nothing() {
            var executor = new ScheduledThreadPoolExecutor(0);
            ScheduledFuture<?> future = executor.schedule(() -> {}, 0, TimeUnit.SECONDS);
            executor.shutdown();
            return future;
        }

        @Override
        public ScheduledFuture<?> schedule(String name, Runnable task, long delayMs, long periodMs) {
            return NOTHING;
        }

        @Override
        public void startup() {}

        @Override
        public void shutdown() {}

        @Override
        public void resizeThreadPool(int size) {}
    }
}
