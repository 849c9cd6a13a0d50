#!/usr/bin/env bash
# Builds and drives real Apache Kafka for the tests. Needs Java 17, Maven and flock.
set -euo pipefail

usage() {
    cat >&2 <<'TEXT'
usage: kafka.sh COMMAND
  start DIR [NAME=VALUE...]  start a one-node broker on loopback and print its address
  stop DIR                   shut it down cleanly
  kill DIR                   crash it
  tool NAME [ARG...]         run one of Kafka's tools, such as kafka-dump-log
  run CLASS [ARG...]         run a class from src/main/java
  classpath                  print the class path
TEXT
    exit 2
}

here=$(cd "$(dirname "$0")" && pwd)
# KAFKA_PROJECT names another Maven project to run, such as the one in zookeeper/.
project=${KAFKA_PROJECT:-$here}
target=$project/target
# Java 17 takes the encoding of arguments, file names and standard output from the locale.
export LC_ALL=C.UTF-8
# The quick compiler alone starts fastest. Whatever is timed needs KAFKA_JAVA_FLAGS= (empty).
case ${2-} in JavaPeer | Bench*) quick_start= ;; *) quick_start=-XX:TieredStopAtLevel=1 ;; esac
read -ra java_flags <<<"${KAFKA_JAVA_FLAGS-$quick_start}"
java=(java -XX:+UseSerialGC -XX:-UsePerfData "${java_flags[@]}")
quiet=-Dorg.slf4j.simpleLogger.defaultLogLevel=off

build() {
    mkdir -p "$target"
    (
        flock 9
        cd "$project"
        sources=$(find pom.xml src -type f -exec cksum {} + | sort)
        [[ -f target/built && $(<target/built) == "$sources" ]] && exit
        MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS-}" mvn --batch-mode --quiet \
            compiler:compile dependency:build-classpath -Dmdep.outputFile=target/dependencies \
            </dev/null >target/build.log 2>&1 || { cat target/build.log >&2; exit 1; }
        echo "$sources" >target/built
    ) 9>"$target/lock"
    CLASSPATH=$target/classes:$(<"$target/dependencies")
    export CLASSPATH
}

# The command line is checked too, because a stale pid may belong to another process by now.
running() {
    [[ -f pid && $(ps -ww -o args= -p "$(<pid)") == *"-Dbroker.dir=$(pwd -P) "* ]]
}

start() {
    if running; then
        echo "a broker is already running in $PWD" >&2
        exit 1
    fi
    rm -f bootstrap
    "${java[@]}" -Xmx512m "-Dbroker.dir=$(pwd -P)" -Dorg.slf4j.simpleLogger.showDateTime=true \
        Broker "$@" </dev/null >>broker.log 2>&1 &
    echo $! >pid
    local deadline=$((SECONDS + 180))
    until [[ -s bootstrap ]]; do
        if ! kill -0 $! 2>/dev/null || ((SECONDS > deadline)); then
            signal KILL
            tail -n 40 broker.log >&2
            echo "the broker in $PWD did not start" >&2
            exit 1
        fi
        sleep 0.1
    done
    cat bootstrap
}

signal() {
    local deadline=$((SECONDS + 120))
    if running; then kill "-$1" "$(<pid)"; fi
    while running; do
        if ((SECONDS > deadline)); then
            kill -KILL "$(<pid)"
            echo "the broker in $PWD did not stop in time and was killed" >&2
            exit 1
        fi
        sleep 0.1
    done
    rm -f pid bootstrap
}

tool_class() {
    local tools=org.apache.kafka.tools
    case ${1%.sh} in
        kafka-acls) echo $tools.AclCommand ;;
        kafka-cluster) echo $tools.ClusterTool ;;
        kafka-configs) echo $tools.ConfigCommand ;;
        kafka-console-consumer) echo $tools.consumer.ConsoleConsumer ;;
        kafka-console-producer) echo $tools.ConsoleProducer ;;
        kafka-consumer-groups) echo $tools.consumer.group.ConsumerGroupCommand ;;
        kafka-delete-records) echo $tools.DeleteRecordsCommand ;;
        kafka-dump-log) echo $tools.DumpLogSegments ;;
        kafka-features) echo $tools.FeatureCommand ;;
        kafka-get-offsets) echo $tools.GetOffsetShell ;;
        kafka-groups) echo $tools.GroupsCommand ;;
        kafka-leader-election) echo $tools.LeaderElectionCommand ;;
        kafka-log-dirs) echo $tools.LogDirsCommand ;;
        kafka-metadata-quorum) echo $tools.MetadataQuorumCommand ;;
        kafka-producer-perf-test) echo $tools.ProducerPerformance ;;
        kafka-reassign-partitions) echo $tools.reassign.ReassignPartitionsCommand ;;
        kafka-share-groups) echo $tools.consumer.group.ShareGroupCommand ;;
        kafka-storage) echo kafka.tools.StorageTool ;;
        kafka-streams-groups) echo $tools.streams.StreamsGroupCommand ;;
        kafka-topics) echo $tools.TopicCommand ;;
        kafka-transactions) echo $tools.TransactionsCommand ;;
        *) echo "unknown tool: $1" >&2; return 2 ;;
    esac
}

case ${1-}:$# in
    classpath:1) build; echo "$CLASSPATH" ;;
    *:[01]) usage ;;
    start:*) build; mkdir -p -- "$2"; cd -- "$2"; start "${@:3}" ;;
    stop:2) cd -- "$2"; signal TERM ;;
    kill:2) cd -- "$2"; signal KILL ;;
    tool:*) class=$(tool_class "$2"); build; exec "${java[@]}" $quiet "$class" "${@:3}" ;;
    run:*) build; exec "${java[@]}" $quiet "-Dkafka.sh=$here/kafka.sh" "${@:2}" ;;
    *) usage ;;
esac
