#!/usr/bin/env bash
# Makes this machine a node of a Ray cluster. See docs/cluster.md.
#   cluster/node.sh head [options of ray start]
#   cluster/node.sh worker HOST:PORT [options of ray start]
set -euo pipefail

export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
# `ray start` sends one report even with statistics off. This keeps it on the machine.
export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9

if ! command -v ray >/dev/null; then
  echo "$(uname -n) has no command ray. Install the project there, and activate its environment." >&2
  exit 2
fi

case "${1:-}" in
  head)
    shift
    # Without this file a head asks cloud metadata addresses where it runs.
    [ -e ~/ray_bootstrap_config.yaml ] || echo '{}' >~/ray_bootstrap_config.yaml
    ray get-auth-token --generate >/dev/null
    exec ray start --head --include-dashboard=false "$@"
    ;;
  worker)
    address=${2:?give the address of the head as HOST:PORT}
    shift 2
    if [ -z "${RAY_AUTH_TOKEN:-}" ] && ! ray get-auth-token >/dev/null 2>&1; then
      echo "This machine has no token. Copy ~/.ray/auth_token from the head." >&2
      exit 2
    fi
    exec ray start --address="$address" "$@"
    ;;
  *)
    echo "Usage: $0 head | worker HOST:PORT" >&2
    exit 2
    ;;
esac
