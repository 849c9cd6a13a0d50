import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry.ConfigSource;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;

/** What a running broker says about itself, in the form of {@code case.json}. */
final class AdminReport {
    private static final List<String> EFFECTIVE = List.of("cleanup.policy", "retention.ms", "retention.bytes",
            "segment.bytes", "segment.ms", "segment.index.bytes", "index.interval.bytes", "message.timestamp.type",
            "compression.type", "delete.retention.ms");

    private final Admin admin;
    private final String bootstrap;

    AdminReport(Node node) {
        admin = node.admin;
        bootstrap = node.bootstrap;
    }

    ObjectNode topics() throws Exception {
        ObjectNode topics = Json.object();
        for (String name : new TreeSet<>(admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get())) {
            var description = admin.describeTopics(List.of(name)).allTopicNames().get().get(name);
            Config config = config(ConfigResource.Type.TOPIC, name);
            ObjectNode topic = topics.putObject(name).put("topicId", description.topicId().toString());
            topic.set("configOverrides", from(config, ConfigSource.DYNAMIC_TOPIC_CONFIG));
            ObjectNode effective = topic.putObject("effectiveConfig");
            EFFECTIVE.forEach(setting -> effective.put(setting, config.get(setting).value()));
            ObjectNode partitions = topic.putObject("partitions");
            for (int i = 0; i < description.partitions().size(); i++) {
                partitions.set(String.valueOf(i), partition(new TopicPartition(name, i)));
            }
        }
        return topics;
    }

    /** The dynamic settings of a broker, or with an empty id the cluster's defaults. Secrets are null. */
    ObjectNode dynamicSettings(String id) throws Exception {
        return from(config(ConfigResource.Type.BROKER, id),
                id.isEmpty() ? ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG : ConfigSource.DYNAMIC_BROKER_CONFIG);
    }

    private Config config(ConfigResource.Type type, String name) throws Exception {
        var resource = new ConfigResource(type, name);
        return admin.describeConfigs(List.of(resource)).all().get().get(resource);
    }

    private static ObjectNode from(Config config, ConfigSource source) {
        ObjectNode settings = Json.object();
        config.entries().stream().filter(entry -> entry.source() == source)
                .sorted(Comparator.comparing(entry -> entry.name()))
                .forEach(entry -> settings.put(entry.name(), entry.value()));
        return settings;
    }

    private ObjectNode partition(TopicPartition partition) throws Exception {
        var logDir = admin.describeLogDirs(List.of(1)).allDescriptions().get().get(1).values().iterator().next();
        var newest = offset(partition, OffsetSpec.maxTimestamp(), IsolationLevel.READ_UNCOMMITTED);
        return Json.object()
                .put("logStartOffset", offset(partition, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED).offset())
                .put("highWatermark", end(partition))
                .put("lastStableOffset", offset(partition, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED).offset())
                .put("size", logDir.replicaInfos().get(partition).size())
                .put("maxTimestamp", newest.timestamp()).put("offsetOfMaxTimestamp", newest.offset());
    }

    private long end(TopicPartition partition) throws Exception {
        return offset(partition, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED).offset();
    }

    private ListOffsetsResultInfo offset(TopicPartition partition, OffsetSpec spec, IsolationLevel level) throws Exception {
        return admin.listOffsets(Map.of(partition, spec), new ListOffsetsOptions(level)).partitionResult(partition).get();
    }

    /** Adds {@code groups}, and {@code shareGroups}, which keep no committed offsets. */
    void groups(ObjectNode report) throws Exception {
        ObjectNode groups = report.putObject("groups");
        ObjectNode shareGroups = report.putObject("shareGroups");
        for (var listing : admin.listGroups().all().get().stream().sorted(Comparator.comparing(GroupListing::groupId)).toList()) {
            String id = listing.groupId();
            ObjectNode group = Json.object().put("state", listing.groupState().orElseThrow().toString())
                    .put("type", listing.type().orElseThrow().toString())
                    .put("isSimpleConsumerGroup", listing.isSimpleConsumerGroup());
            switch (listing.type().orElseThrow()) {
                case SHARE -> shareGroups.set(id, group);
                case STREAMS -> groups.set(id, withOffsets(id, withStreamsMembers(id, group)));
                default -> groups.set(id, withOffsets(id, withConsumers(id, group)));
            }
        }
    }

    private ObjectNode withConsumers(String id, ObjectNode group) throws Exception {
        var description = admin.describeConsumerGroups(List.of(id)).all().get().get(id);
        ArrayNode members = group.put("assignor", description.partitionAssignor()).putArray("members");
        for (var member : description.members()) {
            members.addObject().put("memberId", member.consumerId()).put("groupInstanceId", member.groupInstanceId().orElse(null))
                    .put("clientId", member.clientId()).put("host", member.host())
                    .putPOJO("assignment", names(member.assignment().topicPartitions()));
        }
        return group;
    }

    private ObjectNode withStreamsMembers(String id, ObjectNode group) throws Exception {
        ArrayNode members = group.putArray("members");
        for (var member : admin.describeStreamsGroups(List.of(id)).all().get().get(id).members()) {
            members.addObject().put("memberId", member.memberId()).put("groupInstanceId", member.instanceId().orElse(null))
                    .put("clientId", member.clientId()).put("host", member.clientHost());
        }
        return group;
    }

    private ObjectNode withOffsets(String id, ObjectNode group) throws Exception {
        var commits = admin.listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata().get();
        ArrayNode offsets = group.putArray("offsets");
        for (var partition : commits.keySet().stream().sorted(Comparator.comparing(Object::toString)).toList()) {
            var commit = commits.get(partition);
            offsets.addObject().put("topic", partition.topic()).put("partition", partition.partition())
                    .put("offset", commit.offset()).put("metadata", commit.metadata())
                    .put("leaderEpoch", commit.leaderEpoch().orElse(null))
                    .put("logEndOffset", end(partition)).put("lag", end(partition) - commit.offset());
        }
        return group;
    }

    ObjectNode transactions() throws Exception {
        ObjectNode transactions = Json.object();
        for (String id : admin.listTransactions().all().get().stream().map(listing -> listing.transactionalId()).sorted().toList()) {
            var transaction = admin.describeTransactions(List.of(id)).description(id).get();
            var start = transaction.transactionStartTimeMs();
            transactions.putObject(id).put("state", transaction.state().toString())
                    .put("producerId", transaction.producerId()).put("producerEpoch", transaction.producerEpoch())
                    .put("timeoutMs", transaction.transactionTimeoutMs())
                    .put("startTimeMs", start.isPresent() ? (Long) start.getAsLong() : null)
                    .putPOJO("partitions", names(transaction.topicPartitions()));
        }
        return transactions;
    }

    /** What consumers get from partition 0 of each topic, and its producers. */
    ObjectNode consumers(String... topics) throws Exception {
        ObjectNode consumers = Json.object();
        for (String topic : topics) {
            var partition = new TopicPartition(topic, 0);
            ArrayNode producers = consumers.putObject(partition.toString())
                    .putPOJO("readCommittedOffsets", consumed(partition, "read_committed"))
                    .putPOJO("readUncommittedOffsets", consumed(partition, "read_uncommitted")).putArray("activeProducers");
            for (var producer : admin.describeProducers(List.of(partition)).partitionResult(partition).get().activeProducers()) {
                var first = producer.currentTransactionStartOffset();
                producers.addObject().put("producerId", producer.producerId()).put("producerEpoch", producer.producerEpoch())
                        .put("lastSequence", producer.lastSequence()).put("lastTimestamp", producer.lastTimestamp())
                        .put("currentTxnFirstOffset", first.isPresent() ? (Long) first.getAsLong() : null);
            }
        }
        return consumers;
    }

    private List<Long> consumed(TopicPartition partition, String isolation) {
        return Consume.toEnd(bootstrap, partition, "isolation.level=" + isolation).stream().map(ConsumerRecord::offset).toList();
    }

    private static List<String> names(Collection<TopicPartition> partitions) {
        return partitions.stream().map(Object::toString).sorted().toList();
    }
}
