import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Random;

/** Seeded, made-up record contents that compress about as well as real JSON events. */
final class Payloads {
    private static final String[] EVENTS = {"page_view", "add_to_cart", "checkout", "search", "login", "logout"};
    private static final String[] COUNTRIES = {"DE", "US", "BR", "IN", "JP", "FR", "NG", "GB"};
    private static final String[] DEVICES = {"android", "ios", "desktop", "tablet"};
    private static final String[] PAGES = {"catalog/shoes", "catalog/books", "account/orders", "help/returns"};
    private static final String[] REVIEWS = {"didn't fit", "très bon café", "zu groß", "配送が早い", "отлично", "great 🙂"};

    private Payloads() {}

    static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    static byte[] key(Random random) {
        return utf8("user-" + (100_000 + random.nextInt(900_000)));
    }

    static byte[] event(Random random, long time) {
        return utf8("{\"event\":\"" + pick(random, EVENTS) + "\",\"time\":" + time
                + ",\"session\":\"" + Long.toHexString(random.nextLong())
                + "\",\"country\":\"" + pick(random, COUNTRIES) + "\",\"device\":\"" + pick(random, DEVICES)
                + "\",\"path\":\"/" + pick(random, PAGES) + "/" + random.nextInt(5000)
                + "\",\"duration_ms\":" + random.nextInt(3000) + ",\"logged_in\":" + random.nextBoolean()
                + ",\"currency\":\"EUR\",\"schema_version\":3}");
    }

    /** Events one after another, cut to exactly {@code size} bytes. */
    static byte[] events(Random random, long time, int size) {
        ByteBuffer bytes = ByteBuffer.allocate(size);
        while (bytes.hasRemaining()) {
            byte[] event = event(random, time);
            bytes.put(event, 0, Math.min(event.length, bytes.remaining()));
        }
        return bytes.array();
    }

    /** As a schema registry's Avro looks: a schema id, then short strings between raw numbers. */
    static byte[] binary(Random random, long time, int size) {
        ByteBuffer bytes = ByteBuffer.allocate(size + 64).put((byte) 0).putInt(42).putLong(time);
        while (bytes.position() < size) {
            byte[] text = utf8(pick(random, random.nextBoolean() ? EVENTS : PAGES));
            bytes.put((byte) (2 * text.length)).put(text).putDouble(random.nextDouble()).put((byte) random.nextInt(100));
        }
        return Arrays.copyOf(bytes.array(), size);
    }

    /** Indented JSON with text in several scripts, of at least {@code size} bytes. */
    static byte[] reviews(Random random, long time, int size) {
        StringBuilder json = new StringBuilder("{\n  \"time\": " + time);
        while (utf8(json.toString()).length < size) {
            json.append(",\n  \"").append(pick(random, EVENTS)).append("\": \"").append(pick(random, REVIEWS)).append('"');
        }
        return utf8(json + "\n}");
    }

    @SafeVarargs
    static <T> T pick(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
