#!/usr/bin/env bash
# Runs a command with a Kafka of its own, whose address is in FIELDSTONE_TEST_KAFKA.
set -euo pipefail

kafka=$(dirname "$0")/../../../scripts/kafka
directory=$(mktemp -d)
trap '"$kafka" stop "$directory" --kill; rm -rf "$directory"' EXIT
FIELDSTONE_TEST_KAFKA=$("$kafka" start "$directory")
export FIELDSTONE_TEST_KAFKA
"$@"
