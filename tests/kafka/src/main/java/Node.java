import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.utils.Utils;

/** A broker in a temporary directory, run through {@code kafka.sh}. */
final class Node implements AutoCloseable {
    final Path dir = Files.createTempDirectory("kafka-node");
    final Path data = dir.resolve("data");
    String bootstrap;
    Admin admin;

    Node(String... settings) throws Exception {
        start(settings);
    }

    void start(String... settings) throws Exception {
        bootstrap = script(List.of("start", dir.toString()), settings).trim();
        admin = Clients.admin(bootstrap);
    }

    void stop() throws Exception {
        admin.close();
        script(List.of("stop", dir.toString()));
    }

    String tool(String name, String... args) throws Exception {
        return script(List.of("tool", name, "--bootstrap-server", bootstrap), args);
    }

    void createTopic(String name, int partitions, String... settings) throws Exception {
        admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1).configs(Clients.settings(settings)))).all().get();
        Clients.await(name, () -> Files.exists(data.resolve(name + "-" + (partitions - 1)).resolve("partition.metadata")));
    }

    private static String script(List<String> first, String... rest) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(System.getProperty("kafka.sh")));
        command.addAll(first);
        command.addAll(List.of(rest));
        Process process = new ProcessBuilder(command).redirectError(Redirect.INHERIT).start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.waitFor() != 0) {
            throw new IOException(command + " failed: " + output);
        }
        return output;
    }

    @Override
    public void close() throws Exception {
        stop();
        Utils.delete(dir.toFile());
    }
}
