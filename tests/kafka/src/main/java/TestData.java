import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.TreeMap;
import org.apache.kafka.common.utils.Utils;

/** {@code TestData DIR CASE...}: replaces the named cases of {@code testdata/}. */
public final class TestData {
    private static final int KEPT_INDEX_BYTES = 1200;

    public static void main(String[] args) throws Exception {
        for (String name : Clients.rest(args, 1)) {
            Path out = Path.of(args[0], name);
            Case generator = switch (name) {
                case "incident" -> IncidentCase::write;
                case "broker" -> BrokerCase::write;
                case "legacy" -> LegacyCase::write;
                default -> throw new IllegalArgumentException("unknown case: " + name);
            };
            Utils.delete(out.toFile());
            Files.createDirectories(out);
            Json.write(out.resolve("case.json"), generator.write(out));
            Expected.write(out);
        }
    }

    private interface Case {
        /** Writes the case's files and returns its {@code case.json}. */
        ObjectNode write(Path out) throws Exception;
    }

    static ObjectNode describe(String description) {
        return Json.object().put("description", description).put("state", "clean-shutdown");
    }

    /** Shuts the broker down and saves its log directory and settings. */
    static void capture(Node node, Path out, ObjectNode report) throws Exception {
        node.stop();
        copy(node.data, out.resolve("data"));
        cutIndexPadding(out.resolve("data/__cluster_metadata-0"));
        Path settings = Files.copy(node.dir.resolve("server.properties"), out.resolve("server.properties"));
        report.put("captureTimeMs", System.currentTimeMillis())
                .putPOJO("brokerConfig", new TreeMap<>(Clients.settings(Files.readAllLines(settings).toArray(String[]::new))));
    }

    /** Kafka leaves the metadata log's last indexes 10 MiB long, even after a clean shutdown. */
    private static void cutIndexPadding(Path dir) throws IOException {
        for (Path file : list(dir)) {
            if (file.toString().endsWith("index") && Files.size(file) > KEPT_INDEX_BYTES) {
                byte[] whole = Files.readAllBytes(file);
                byte[] kept = Arrays.copyOf(whole, KEPT_INDEX_BYTES);
                if (!Arrays.equals(whole, Arrays.copyOf(kept, whole.length))) {
                    throw new IllegalStateException(file + " has more entries than fit");
                }
                Files.write(file, kept);
            }
        }
    }

    /** Copies a tree with its modification times, which retention falls back on. */
    static void copy(Path from, Path to) throws IOException {
        Files.createDirectories(to);
        for (Path source : list(from)) {
            Path target = to.resolve(source.getFileName());
            if (Files.isDirectory(source)) {
                copy(source, target);
            } else {
                Files.setLastModifiedTime(Files.write(target, Files.readAllBytes(source)), Files.getLastModifiedTime(source));
            }
        }
    }

    static List<Path> list(Path dir) throws IOException {
        try (var files = Files.list(dir)) {
            return files.sorted().toList();
        }
    }
}
