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
hit=(--config unseen-bearing --arch "wdcnn,envelope-rf,ordernet" --set window=51200
  --set "windows={train: 320, validation: 80, test: 120}" --set finals=3)

case $name in
  quick | conv-blocks | cross-load | noise | vieira) options=(--config "$name") ;;
  conv-blocks-time) options=(--config conv-blocks "${in_time[@]}" --set finals=2) ;;
  conv-blocks-tuned) options=(--config conv-blocks --trials 6 --set finals=3
    --set "spaces={'$blocks': {width: 0.125, stem: 8, layout: 1d}}") ;;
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
  hit-sm-unseen-size) options=("${hit[@]}") ;; # DATA is a manifest; see docs/ordernet.md
  *) echo "There is no study $name." >&2 && exit 2 ;;
esac

out=${STUDIES:-results}/$name
python -m study.run "${options[@]}" --data "${DATA:-cwru}" --out "$out" "$@"
mkdir -p "$(dirname "$0")/$name"
cp "$out"/{leaderboard,references,comparisons}.csv "$(dirname "$0")/$name"
