#!/usr/bin/env bash
# Checks that the program given indexes and ranks on an emulated x86-64 with nothing past the
# baseline instructions, exactly as it does here.
set -euo pipefail

fieldstone=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for ((i = 0; i < 2000; ++i)); do
  printf '{"id": "d%d", "title": "w%d café", "body": "w%d w%d w%d"}\n' \
    "$i" $((i % 7)) $((i % 11)) $((i % 13)) $((i * i % 17))
done >"$work/pages.jsonl"
printf '1\tw1 w2\n2\t+w3 -w4 cafe\n3\t"w5 w6"\n' >"$work/queries.tsv"

# run NAME [EMULATOR...]
run() {
  "${@:2}" "$fieldstone" index --data "$work/$1" "$work/pages.jsonl"
  "${@:2}" "$fieldstone" search --data "$work/$1" --queries "$work/queries.tsv" --k 500 --trec \
    >"$work/$1.run"
}

run here
run oldest qemu-x86_64 -cpu qemu64
(($(wc -l <"$work/here.run") > 500))
cmp "$work/here.run" "$work/oldest.run"
