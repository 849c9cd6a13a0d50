#!/bin/sh
# Writes every case of testdata/ anew. Ids and times differ on each run.
set -eu
cd "$(dirname "$0")"
./kafka.sh run TestData ../../testdata incident broker legacy
KAFKA_PROJECT=$PWD/zookeeper ./kafka.sh run StuckDeletions ../../testdata
