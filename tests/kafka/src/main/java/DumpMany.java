import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.tools.DumpLogSegments;

/**
 * Runs kafka-dump-log many times in one JVM. Each line of the given file is a JSON list of arguments.
 * Each answer is a line {@code LENGTH [EXCEPTION]}, followed by that many bytes of standard output.
 */
public final class DumpMany {
    private DumpMany() {}

    public static void main(String[] args) throws IOException {
        try (BufferedReader runs = Files.newBufferedReader(Path.of(args[0]));
                var answers = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16)) {
            for (String line = runs.readLine(); line != null; line = runs.readLine()) {
                answer(Json.MAPPER.readValue(line, String[].class), answers);
            }
        }
    }

    private static void answer(String[] arguments, OutputStream answers) throws IOException {
        var printed = new ByteArrayOutputStream();
        PrintStream stderr = System.err;
        System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
        System.setErr(new PrintStream(OutputStream.nullOutputStream()));
        String thrown = "";
        try {
            DumpLogSegments.main(arguments);
        } catch (Exception | OutOfMemoryError e) {
            thrown = e.getClass().getSimpleName();
        } finally {
            System.setErr(stderr);
        }
        answers.write((printed.size() + " " + thrown + "\n").getBytes(StandardCharsets.UTF_8));
        printed.writeTo(answers);
    }
}
