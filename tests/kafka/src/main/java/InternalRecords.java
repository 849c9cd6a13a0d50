import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ConsumerProtocolAssignment;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;
import org.apache.kafka.common.message.KRaftVersionRecord;
import org.apache.kafka.common.message.LeaderChangeMessage;
import org.apache.kafka.common.message.SnapshotFooterRecord;
import org.apache.kafka.common.message.SnapshotHeaderRecord;
import org.apache.kafka.common.message.VotersRecord;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.coordinator.group.generated.CoordinatorRecordType;
import org.apache.kafka.tools.DumpLogSegments;

/**
 * {@code InternalRecords SEED ROUNDS}: random records of every type and version in the internal topics, each
 * also damaged once, with what kafka-dump-log prints for them. A JSON line each: decoder, key, value, printed.
 */
public final class InternalRecords {
    private static final String[] TEXTS = {"", "consumer", "consumer", "t", "d\u00eda \ud83d\ude00", "\"\\/\n\u001b\u007f"};
    private static final double[] DOUBLES = {0, -0.0, 1, 0.001, 0.00025, 9999999.5, 1e7, 1048576e3, Double.NaN, -1 / 0.0};
    private static Random random;

    public static void main(String[] args) throws Exception {
        random = new Random(Long.parseLong(args[0]));
        for (int round = Integer.parseInt(args[1]); round > 0; round--) {
            for (CoordinatorRecordType type : CoordinatorRecordType.values()) {
                coordinator("Offsets", type::newRecordKey, type::newRecordValue);
            }
            coordinator("TransactionLog", () -> transaction("Key"), () -> transaction("Value"));
            for (Object type : Class.forName("org.apache.kafka.common.metadata.MetadataRecordType").getEnumConstants()) {
                Callable<ApiMessage> records = () -> (ApiMessage) type.getClass().getMethod("newMetadataRecord").invoke(type);
                for (short version = 0; version <= records.call().highestSupportedVersion(); version++) {
                    byte[] value = framed(records.call(), version, 1, records.call().apiKey(), version);
                    print("ClusterMetadata", null, value);
                    // Java before 19 prints a needless last digit for some freak doubles.
                    if (!type.toString().equals("CLIENT_QUOTA_RECORD")) {
                        print("ClusterMetadata", null, damaged(value));
                    }
                }
            }
            List<ApiMessage> controls = List.of(new LeaderChangeMessage(), new SnapshotHeaderRecord(),
                new SnapshotFooterRecord(), new KRaftVersionRecord(), new VotersRecord());
            for (int i = 0; i < controls.size(); i++) {
                byte[] value = framed(controls.get(i), (short) 0);
                value[0] = value[1] = 0;
                print("Control", new byte[] {0, 0, 0, (byte) (i + 2)}, value);
            }
        }
    }

    /** This class and the metadata records are on the class path only at run time. */
    private static ApiMessage transaction(String part) throws Exception {
        String name = "org.apache.kafka.coordinator.transaction.generated.TransactionLog" + part;
        return (ApiMessage) Class.forName(name).getConstructor().newInstance();
    }

    private static void coordinator(String decoder, Callable<ApiMessage> keys, Callable<ApiMessage> values) throws Exception {
        for (short version = 0; version <= values.call().highestSupportedVersion(); version++) {
            byte[] key = framed(keys.call(), (short) 0, 0, keys.call().apiKey());
            byte[] value = framed(values.call(), version, 0, version);
            print(decoder, key, value);
            switch (random.nextInt(6)) {
                case 0 -> print(decoder, key, null);
                case 1 -> print(decoder, damaged(key), value);
                default -> print(decoder, key, damaged(value));
            }
        }
    }

    private static byte[] framed(Message message, short version, int... prefix) throws Exception {
        fill(message, message, version);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        Arrays.stream(prefix).forEach(bytes::write);
        bytes.write(Utils.toArray(MessageUtil.toByteBufferAccessor(message, version).buffer()));
        return bytes.toByteArray();
    }

    private static byte[] damaged(byte[] bytes) {
        int at = random.nextInt(random.nextInt(4) == 0 ? 3 : bytes.length);
        byte[] copy = Arrays.copyOf(bytes, random.nextInt(4) == 0 ? at : bytes.length + random.nextInt(9) / 8);
        if (at < copy.length) {
            copy[at] = (byte) (random.nextBoolean() ? random.nextInt(256) : copy[at] + random.nextInt(5) - 2);
        }
        return copy;
    }

    /** Gives each field a random value, and takes it back if the version cannot hold it. */
    private static void fill(Message part, Message whole, short version) throws Exception {
        for (Field field : part.getClass().getDeclaredFields()) {
            if (Modifier.isStatic(field.getModifiers()) || Modifier.isPrivate(field.getModifiers()) || random.nextInt(6) == 0) {
                continue;
            }
            field.setAccessible(true);
            Object before = field.get(part);
            Object value = !field.getType().isPrimitive() && random.nextInt(5) == 0 ? null : make(field.getGenericType(), field.getName());
            field.set(part, value);
            if (!fits(whole, version)) {
                field.set(part, before);
                continue;
            }
            for (Object child : value instanceof Collection<?> list ? list : Arrays.asList(value)) {
                if (child instanceof Message nested) {
                    fill(nested, whole, version);
                }
            }
        }
        // Kafka counts an unknown tag when it asks whether a struct is the default; the decoders do not.
        boolean isDefault = part.equals(part.getClass().getConstructor().newInstance());
        if (!isDefault && random.nextInt(8) == 0 && part.unknownTaggedFields().add(new RawTaggedField(99, new byte[2])) && !fits(whole, version)) {
            part.unknownTaggedFields().clear();
        }
    }

    private static boolean fits(Message message, short version) {
        try {
            return MessageUtil.toByteBufferAccessor(message, version) != null;
        } catch (RuntimeException refused) {
            return false;
        }
    }

    @SuppressWarnings("unchecked")
    private static Object make(Type type, String name) throws Exception {
        long number = random.nextBoolean() ? random.nextInt(11) - 2 : random.nextLong();
        if (type == byte.class) return (byte) number;
        if (type == short.class || type == Short.class) return (short) number;
        if (type == int.class || type == Integer.class) return (int) number;
        if (type == long.class) return number;
        if (type == boolean.class) return random.nextBoolean();
        if (type == double.class) return DOUBLES[random.nextInt(DOUBLES.length)];
        if (type == String.class) return TEXTS[random.nextInt(TEXTS.length)];
        if (type == Uuid.class) return new Uuid(number, random.nextLong());
        if (type == ByteBuffer.class) return ByteBuffer.wrap(new byte[] {(byte) number});
        if (type == byte[].class) return bytes(name);
        if (type instanceof Class<?> struct && Message.class.isAssignableFrom(struct)) return struct.getConstructor().newInstance();
        Collection<Object> list = type instanceof Class<?> keyed ? (Collection<Object>) keyed.getConstructor().newInstance() : new ArrayList<>();
        Type generic = type instanceof Class<?> keyed ? keyed.getGenericSuperclass() : type;
        for (int count = random.nextInt(3); count > 0; count--) {
            list.add(make(((ParameterizedType) generic).getActualTypeArguments()[0], name));
        }
        return list;
    }

    private static byte[] bytes(String field) throws Exception {
        short version = (short) random.nextInt(4);
        int stated = version == 3 ? 3 + random.nextInt(2) : version;
        return switch (field) {
            case "subscription" -> framed(new ConsumerProtocolSubscription(), version, 0, stated);
            case "assignment" -> framed(new ConsumerProtocolAssignment(), version, 0, stated);
            default -> TEXTS[random.nextInt(TEXTS.length)].getBytes(StandardCharsets.UTF_8);
        };
    }

    private static void print(String decoder, byte[] key, byte[] value) throws Exception {
        Record record = MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(key, value)).records().iterator().next();
        PrintStream out = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
        if (decoder.equals("Control")) {
            call("printControlRecord", record);
        } else {
            String parser = DumpLogSegments.class.getName() + "$" + decoder.replace("Metadata", "MetadataLog") + "MessageParser";
            Constructor<?> constructor = Class.forName(parser).getDeclaredConstructor();
            constructor.setAccessible(true);
            call("printRecordContents", constructor.newInstance(), record, "");
        }
        System.setOut(out);
        out.println(Json.object().put("decoder", decoder).put("key", key).put("value", value)
            .put("printed", printed.toString(StandardCharsets.UTF_8)));
    }

    private static void call(String name, Object... args) throws Exception {
        Method method = Arrays.stream(DumpLogSegments.class.getDeclaredMethods()).filter(m -> m.getName().equals(name)).findAny().orElseThrow();
        method.setAccessible(true);
        method.invoke(null, args);
    }
}
