#!/usr/bin/env bash
# The four variants and a linear probe, clean and in noise, with one report for all.
# variants.sh EMODB NOISE whisper|mel OUT [SEED...]
set -euo pipefail
data=$1 noise=$2 recipe=$(dirname "$0")/variants-$3.toml out=$4
shift 4

runs=("$out/probe")
for seed in "${@:-0}"; do
  for variant in st sformer st-cue meltrans; do
    runs+=("$out/$variant-$seed")
    meltrans crossval "$data" --config "$recipe" --noise "$noise" --cache "$out/cache" \
      --set model.variant=$variant --set training.seed="$seed" --out "$out/$variant-$seed"
  done
done
python "$(dirname "$0")/linear_probe.py" "$data" "$recipe" "$noise" "$out/probe"
meltrans report "${runs[@]}" --out "$out/report.html"
