import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.StreamsGroupHeartbeatRequestData;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.StreamsGroupHeartbeatRequest;
import org.apache.kafka.common.requests.StreamsGroupHeartbeatResponse;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.utils.Utils;

/** The transactions and groups of {@link BrokerCase}. Some stay live until after the broker has stopped. */
final class LiveClients implements AutoCloseable {
    private static final String KIP_848 = "group.protocol=consumer";

    private final Node node;
    private final List<Member> members = new ArrayList<>();
    private final List<KafkaProducer<byte[], byte[]>> producers = new ArrayList<>();
    private int invoices;

    LiveClients(Node node) {
        this.node = node;
    }

    /** Interleaved transactions over several segments; the one left open has finished ones behind it. */
    void transactions(ObjectNode story) throws Exception {
        node.createTopic("invoices", 1, BrokerCase.SHORT_SEGMENTS);
        var first = transactional("invoicer-0");
        var second = transactional("invoicer-1");
        var commits = story.putObject("transactionalGroup").put("group", "invoicer").putArray("commits");
        List<String> outcomes = List.of("committed", "aborted", "committed", "aborted", "open");
        for (int round = 0; round < outcomes.size(); round++) {
            first.beginTransaction();
            second.beginTransaction();
            invoice(first);
            invoice(second);
            invoice(first);
            int offset = 3 * (round + 1);
            first.sendOffsetsToTransaction(Member.offsets("orders:0:" + offset), groupMetadata("invoicer"));
            commits.addObject().put("offsetOfPartition0", offset).put("outcome", outcomes.get(round));
            finish(first, outcomes.get(round));
            invoice(second);
            finish(second, round == 2 ? "aborted" : "committed");
        }
    }

    private ConsumerGroupMetadata groupMetadata(String group) {
        try (var consumer = Clients.consumer(node.bootstrap, "group.id=" + group)) {
            return consumer.groupMetadata();
        }
    }

    private KafkaProducer<byte[], byte[]> transactional(String id) {
        var producer = Clients.producer(node.bootstrap, "transactional.id=" + id, "transaction.timeout.ms=900000", "linger.ms=10000");
        producers.add(producer);
        producer.initTransactions();
        return producer;
    }

    private void invoice(KafkaProducer<byte[], byte[]> producer) {
        for (int i = 0; i < 2; i++) {
            producer.send(new ProducerRecord<>("invoices", 0, null, Payloads.utf8("invoice-" + invoices++)));
        }
        producer.flush();
    }

    private static void finish(KafkaProducer<byte[], byte[]> producer, String outcome) {
        if (outcome.equals("committed")) {
            producer.commitTransaction();
        } else if (outcome.equals("aborted")) {
            producer.abortTransaction();
        }
    }

    void groups(ObjectNode story) throws Exception {
        stay("billing", "orders", "orders:0:25:note,orders:1:17", "group.instance.id=billing-0");
        visit("nightly-export", "orders", "orders:0:29,orders:1:15");
        visit("standalone-tool", "", "orders:0:32:día,payments:0:11");
        visit("old-service", "payments", "payments:0:3");
        node.admin.deleteConsumerGroups(List.of("old-service")).all().get();
        visit("fraud-check", "orders,payments", "orders:0:4,payments:0:6");
        stay("fraud-check", "orders", "orders:0:23,orders:1:24");
        visit("search-indexer", "orders,payments", "orders:0:2,payments:0:9", KIP_848);
        stay("search-indexer", "orders", "orders:0:30,orders:1:20", KIP_848);
        stay("auditor", "regex:pay.*", "payments:0:18", KIP_848);
        visit("backfill", "payments", "payments:0:20", KIP_848);
        share("work-queue");
        story.put("stableGroup", "billing").put("emptyGroup", "nightly-export").put("deletedGroup", "old-service")
                .put("regexGroup", "auditor").put("emptyConsumerProtocolGroup", "backfill").put("shareGroup", "work-queue");
        story.putObject("standaloneCommitter").put("group", "standalone-tool");
        story.putObject("groupThatDroppedATopic").put("group", "fraud-check").put("droppedTopic", "payments");
        story.putObject("consumerProtocolGroupThatDroppedATopic").put("group", "search-indexer").put("droppedTopic", "payments");
    }

    private void stay(String group, String topics, String commits, String... settings) throws Exception {
        members.add(new Member(node.bootstrap, group, topics, commits, settings));
    }

    private void visit(String group, String topics, String commits, String... settings) throws Exception {
        new Member(node.bootstrap, group, topics, commits, settings).close();
    }

    private void share(String group) throws Exception {
        var config = Clients.config(node.bootstrap, "group.id=" + group);
        try (var consumer = new KafkaShareConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of("payments"));
            Clients.await("a share assignment", () -> {
                consumer.poll(Duration.ofMillis(200));
                return node.admin.listGroups().all().get().stream().anyMatch(listed -> listed.groupId().equals(group))
                        && node.admin.describeShareGroups(List.of(group)).all().get().get(group).members().stream()
                                .anyMatch(member -> !member.assignment().topicPartitions().isEmpty());
            });
        }
    }

    /** One heartbeat makes a member for 45 s, and spares the dependency on Kafka Streams and RocksDB. */
    void joinStreamsGroup(ObjectNode story) throws Exception {
        String group = "order-totals";
        visit(group, "", "orders:0:12,orders:1:8");
        var topology = new StreamsGroupHeartbeatRequestData.Topology().setSubtopologies(List.of(
                new StreamsGroupHeartbeatRequestData.Subtopology().setSubtopologyId("0").setSourceTopics(List.of("orders"))));
        var request = new StreamsGroupHeartbeatRequest.Builder(new StreamsGroupHeartbeatRequestData()
                .setGroupId(group).setMemberId(Uuid.randomUuid().toString()).setProcessId(Uuid.randomUuid().toString())
                .setRebalanceTimeoutMs(300_000).setTopology(topology)
                .setActiveTasks(List.of()).setStandbyTasks(List.of()).setWarmupTasks(List.of())).build((short) 0);
        var header = new RequestHeader(request.apiKey(), request.version(), group, 0);
        try (var socket = new Socket(Utils.getHost(node.bootstrap), Utils.getPort(node.bootstrap))) {
            byte[] bytes = Utils.toArray(request.serializeWithHeader(header));
            var out = new DataOutputStream(socket.getOutputStream());
            out.writeInt(bytes.length);
            out.write(bytes);
            var in = new DataInputStream(socket.getInputStream());
            var response = (StreamsGroupHeartbeatResponse) AbstractResponse.parseResponse(ByteBuffer.wrap(in.readNBytes(in.readInt())), header);
            if (response.data().errorCode() != 0) {
                throw new IllegalStateException(response.toString());
            }
        }
        story.put("streamsGroup", group);
    }

    @Override
    public void close() throws InterruptedException {
        producers.forEach(producer -> producer.close(Duration.ZERO));
        for (Member member : members) {
            member.close(Duration.ZERO);
        }
    }
}
