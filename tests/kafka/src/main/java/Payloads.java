import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Random;

/** Seeded, made-up record contents that compress about as well as real JSON events. */
final class Payloads {
    private static final String[] EVENTS = {"page_view", "add_to_cart", "checkout", "search", "login", "logout"};
    private static final String[] COUNTRIES = {"DE", "US", "BR", "IN", "JP", "FR", "NG", "GB"};
    private static final String[] DEVICES = {"android", "ios", "desktop", "tablet"};
    private static final String[] PAGES = {"catalog/shoes", "catalog/books", "account/orders", "help/returns"};

    private Payloads() {}

    static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    static byte[] key(Random random) {
        return utf8("user-" + (100_000 + random.nextInt(900_000)));
    }

    /** JSON events, cut to exactly {@code size} bytes. */
    static byte[] events(Random random, long time, int size) {
        StringBuilder text = new StringBuilder(size + 256);
        while (text.length() < size) {
            text.append("{\"event\":\"").append(pick(random, EVENTS))
                    .append("\",\"time\":").append(time)
                    .append(",\"session\":\"").append(Long.toHexString(random.nextLong()))
                    .append("\",\"country\":\"").append(pick(random, COUNTRIES))
                    .append("\",\"device\":\"").append(pick(random, DEVICES))
                    .append("\",\"path\":\"/").append(pick(random, PAGES)).append('/').append(random.nextInt(5000))
                    .append("\",\"duration_ms\":").append(random.nextInt(3000))
                    .append(",\"logged_in\":").append(random.nextBoolean())
                    .append(",\"currency\":\"EUR\",\"schema_version\":3}");
        }
        return Arrays.copyOf(utf8(text.toString()), size);
    }

    @SafeVarargs
    static <T> T pick(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
