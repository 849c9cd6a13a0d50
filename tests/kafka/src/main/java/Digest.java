import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.internals.BufferSupplier;

/**
 * A benchmark's answer: the record count, and the wrapping sum of every record's offset, timestamp
 * (-1 if none) and the lengths of its key, value, header keys and header values (0 if null).
 */
final class Digest {
    private final BufferSupplier buffers = BufferSupplier.create();
    long records;
    long sum;

    void add(RecordBatch batch) {
        batch.ensureValid();
        try (var iterator = batch.streamingIterator(buffers)) {
            while (iterator.hasNext()) {
                add(iterator.next());
            }
        }
    }

    private void add(Record record) {
        records++;
        sum += record.offset() + record.timestamp() + Math.max(record.keySize(), 0) + Math.max(record.valueSize(), 0);
        for (Header header : record.headers()) {
            // The benchmark's header keys are ASCII, so characters are bytes.
            sum += header.key().length() + (header.value() == null ? 0 : header.value().length);
        }
    }
}
