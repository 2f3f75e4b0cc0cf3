#!/usr/bin/env bash
# A study on a Slurm allocation, from the checkout with its environment active:
#   sbatch cluster/slurm.sbatch --config full --data /path/to/cwru
# The arguments go to `python -m study.run`. The same command again resumes.
#SBATCH --job-name=bearing-study
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@120
set -euo pipefail

# This script runs on the first node. A port and a token of its own keep jobs apart.
hosts=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
mapfile -t nodes <<<"$hosts"
port=$((20000 + SLURM_JOB_ID % 10000))
address=${nodes[0]}:$port
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN
# The launcher travels as text, so that the other nodes need no checkout.
node=("$(cat "${SLURM_SUBMIT_DIR}/cluster/node.sh")" node.sh)
options=(--block --num-cpus="$SLURM_CPUS_PER_TASK")

# `ray stop` would also end other jobs' Ray on a shared node.
trap 'jobs -p | xargs -r kill 2>/dev/null || true; wait' EXIT

bash -c "${node[@]}" head --port="$port" "${options[@]}" &
head=$!
until timeout 20 ray status --address="$address" >/dev/null 2>&1; do
  if ! kill -0 "$head" 2>/dev/null || [ "$SECONDS" -gt 180 ]; then
    echo "The Ray head did not start on ${nodes[0]}." >&2
    exit 1
  fi
  sleep 1
done

for host in "${nodes[@]:1}"; do
  srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodelist="$host" \
    bash -c "${node[@]}" worker "$address" "${options[@]}" &
done

# Slurm's warning before the time limit becomes an orderly stop with a partial report.
python -m study.run --cluster "$address" "$@" &
driver=$!
trap 'kill -TERM "$driver"; wait "$driver"' TERM
wait "$driver"
