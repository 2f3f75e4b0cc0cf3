#!/usr/bin/env bash
# A study on a Slurm allocation, from the checkout with its environment active:
#   sbatch cluster/slurm.sbatch --config full --data /path/to/cwru
# The arguments go to `python -m study.run`. The same command again resumes, and so does a requeue.
#SBATCH --job-name=bearing-study
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# This script runs on the first node. A port and a token of its own keep jobs apart.
hosts=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
mapfile -t nodes <<<"$hosts"
port=$((20000 + SLURM_JOB_ID % 10000))
address=$(scontrol show node "${nodes[0]}" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p'):$port
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN

# Runs a node until a signal ends it. `ray stop` would end other jobs' Ray on a shared node too.
run_ray() {
  # Ray's sockets lie far below this folder, so a job's own TMPDIR is often too long for them.
  scratch=$(mktemp -d "${RAY_TMPDIR:-/tmp}/ray.XXXXXX") || exit
  trap 'rm -rf "$scratch"' EXIT
  set -m # Ray's processes get a group of their own.
  bash -c "$1" node.sh "${@:2}" \
    --block --temp-dir="$scratch" --num-cpus="$SLURM_CPUS_PER_TASK" >/dev/null &
  set +m
  trap 'disown; kill -KILL -- -$! 2>/dev/null; exit 0' TERM USR1
  wait $!
}
# The function and the launcher travel as text, so that the other nodes need no checkout.
launcher=$(cat "$SLURM_SUBMIT_DIR/cluster/node.sh")
node=(bash -c "$(declare -f run_ray); run_ray \"\$@\"" bash "$launcher")

# A requeue or scancel sends TERM to every process. The head runs with that signal blocked, since
# the driver needs it to stop in good order.
without_term='import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
os.execvp(sys.argv[1], sys.argv[1:])'

keep_worker() {
  local host=$1 start status
  trap 'kill -USR1 $! 2>/dev/null; wait; exit' USR1
  for start in 1 2 3; do
    srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodelist="$host" \
      "${node[@]}" worker "$address" &
    status=0
    wait $! || status=$?
    echo "Ray on $host ended with status $status (start $start of 3)." >&2
  done
}

has_nodes() {
  timeout 20 python - "$address" "$1" >/dev/null 2>&1 <<'PYTHON'
import sys, ray
ray.init(sys.argv[1])
sys.exit(sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[2]))
PYTHON
}

await_nodes() {
  local host deadline=$((SECONDS + 600))
  until has_nodes "${#keepers[@]}"; do
    for host in "${!keepers[@]}"; do
      if ! kill -0 "${keepers[$host]}" 2>/dev/null; then
        echo "Ray does not start on $host. Mend the cause above, or pass --exclude=$host." >&2
        exit 1
      fi
    done
    if ((SECONDS > deadline)); then
      echo "Not all of ${!keepers[*]} have joined Ray at $address in ten minutes." >&2
      exit 1
    fi
    sleep 1
  done
}

# srun passes USR1 on, so the nodes end in good order, and not with Slurm's messages of a failure.
declare -A keepers
trap 'kill -USR1 "${keepers[@]}" 2>/dev/null || true; wait' EXIT

python -c "$without_term" "${node[@]}" head --port="$port" &
keepers[${nodes[0]}]=$!
await_nodes
for host in "${nodes[@]:1}"; do
  keep_worker "$host" &
  keepers[$host]=$!
done
await_nodes

# Slurm's warning before the time limit becomes an orderly stop with a partial report.
RAY_ADDRESS=$address python -m study.run "$@" --cluster &
driver=$!
trap 'kill -TERM "$driver" 2>/dev/null || true; wait "$driver"' TERM
wait "$driver"
