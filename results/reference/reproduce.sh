#!/usr/bin/env bash
# Runs one of the studies of docs/results.md, and puts its tables in the folder of that name here.
#   DATA=path/to/cwru results/reference/reproduce.sh NAME [more options of study.run]
set -euo pipefail
name=${1:?name a study}
shift

blocks=serconv,resconv,osaconv,csaconv,md-daconv
load0=(--config swdcnn-rf --set conditions=0 --set train_conditions=0)
speeds=(--config swdcnn-rf --set sample_rate=12000)
in_time=(--set protocol=time)
rig=(--config unseen-bearing --arch "wdcnn,envelope-rf,ordernet" --set window=51200
  --set "windows={train: 192, validation: 40, test: 80}")
untuned=(--trials 1 --set search_share=0.01 --set windows.train=640)

case $name in
  quick | plain | cross-load | noise | vieira | few-shot) options=(--config "$name") ;;
  # Give these two --data hit_sm, and --data with each manifest that docs/arena.md describes.
  arena | cross-rig) options=(--config "$name") ;;
  transfer-narrow) options=(--config transfer "${untuned[@]}" --epochs 30 --set finals=1 --set shift=true
    --set "spaces.udtl={width: 0.5, stem: 4, batch_size: 32, learning_rate: 0.006, weight_decay: 0.05, dropout: 0.1}") ;;
  transfer-tuned) options=(--config transfer-quick --method "erm,adabn,jmmd,dann") ;;
  transfer-fe) options=(--config transfer-quick "${untuned[@]}" --sensors FE) ;;
  # Give this one --test-data, with a manifest of MFPT.
  transfer-mfpt) options=(--config transfer-quick "${untuned[@]}" --set protocol=rig --set window=2048) ;;
  # For this one DATA is a manifest of HIT-SM.
  transfer-hit-sm) options=(--config transfer-quick "${untuned[@]}" --set conditions=null --set sensors=null
    --set sample_rate=12800 --set window=2048) ;;
  conv-blocks-narrow) options=(--config conv-blocks --sensors DE --set finals=3 --set search_share=0.01
    --set "spaces={'$blocks': {width: 0.125, stem: 32}}") ;;
  # The tables of these three were made at commit f3bc74d, whose preset trains with Adam.
  conv-blocks) options=(--config conv-blocks --set "spaces={'$blocks': {optimiser: adamw}}") ;;
  conv-blocks-time) options=(--config conv-blocks "${in_time[@]}" --set finals=2
    --set "spaces={'$blocks': {optimiser: adamw}}") ;;
  conv-blocks-tuned) options=(--config conv-blocks --trials 6 --set finals=3
    --set "spaces={'$blocks': {optimiser: adamw, width: 0.125, stem: 8, layout: 1d}}") ;;
  swdcnn-rf-48k-retuned) options=("${load0[@]}" --arch swdcnn-rf --trials 40 --set schedule=cosine) ;;
  swdcnn-rf-48k) options=("${load0[@]}") ;;
  swdcnn-rf-48k-time) options=("${load0[@]}" "${in_time[@]}") ;;
  swdcnn-rf-48k-tuned) options=("${load0[@]}" --trials 12) ;;
  swdcnn-rf-12k) options=("${speeds[@]}") ;;
  swdcnn-rf-12k-time) options=("${speeds[@]}" "${in_time[@]}") ;;
  swdcnn-rf-12k-tuned) options=("${speeds[@]}" --trials 12) ;;
  swdcnn-rf-48k-no-spectrum) options=("${load0[@]}" --arch swdcnn-rf --set spaces.swdcnn-rf.spectrum=false) ;;
  swdcnn-rf-12k-no-spectrum) options=("${speeds[@]}" --arch swdcnn-rf --set spaces.swdcnn-rf.spectrum=false) ;;
  swdcnn-rf-12k-no-speed) options=("${speeds[@]}" --arch swdcnn-rf --set spaces.swdcnn-rf.speed=false) ;;
  noise-augmented) options=(--config noise --set "augment_noise=[-4, 10]") ;;
  unseen-bearing) options=(--config unseen-bearing --set folds=6) ;;
  # For these three DATA is a manifest; docs/results.md describes it.
  hit-sm-unseen-size) options=("${rig[@]}") ;;
  hit-sm-time | hit-sm-load) options=(--config plain --arch "wdcnn,swdcnn-rf,serconv,envelope-rf"
    --set protocol="${name##*-}" --set window=2048 --set finals=4) ;;
  *) echo "There is no study $name." >&2 && exit 2 ;;
esac

out=${STUDIES:-results}/$name
python -m study.run "${options[@]}" --data "${DATA:-cwru}" --out "$out" "$@"
case $name in
  # The arena's comparisons would take megabytes.
  arena) tables=(standings) ;;
  cross-rig | vieira) tables=(comparisons scores) ;;
  *) tables=(comparisons) ;;
esac
mkdir -p "$(dirname "$0")/$name"
for table in leaderboard references "${tables[@]}"; do
  cp "$out/$table.csv" "$(dirname "$0")/$name"
done
