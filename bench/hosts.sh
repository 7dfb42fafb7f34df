#!/usr/bin/env bash
# Runs ipsm-mpi on three hosts, which are network namespaces of this machine that talk over TCP. It
# kills a rank during the map, resumes the run, and compares the maps with those of one process.
# usage: bench/hosts.sh COVARIATE... PREDICT_OPTION...     as root, with absolute paths and no --out
set -euo pipefail
[ $# -gt 0 ] || { sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2; }
# shellcheck source=bench/common.bash
. "$(dirname "$0")/common.bash"
job=(predict "$@" --threads 1 --backend openmp --quiet)
host=ipsm$$-
trap 'for i in 1 2 3; do ip netns delete "$host$i" || true; done; rm -rf "$work"' EXIT

# The first host holds the switch, so nothing touches this machine's own network.
for i in 1 2 3; do
    ip netns add "$host$i"
    ip -n "$host$i" link set lo up
    if [ "$i" = 1 ]; then
        ip -n "${host}1" link add wire type bridge
    else
        ip -n "${host}1" link add "port$i" type veth peer name wire netns "$host$i"
        ip -n "${host}1" link set "port$i" master wire up
    fi
    ip -n "$host$i" address add "192.0.2.$i/24" dev wire
    ip -n "$host$i" link set wire up
done

# mpirun calls this in place of ssh, with an address and a command.
cat >login <<LOGIN
#!/bin/sh
name=$host\${1##*.}
shift
exec ip netns exec "\$name" unshare --uts sh -c "hostname \$name; \$*"
LOGIN
chmod +x login

on_hosts() {
    ip netns exec "${host}1" mpirun --allow-run-as-root --bind-to none --host 192.0.2.1,192.0.2.2,192.0.2.3 \
        --mca plm_rsh_agent "$work/login" --mca plm_rsh_no_tree_spawn 1 --mca pml ob1 --mca btl self,tcp \
        --mca btl_tcp_if_include wire --mca oob_tcp_if_include wire "$ipsm-mpi" "${job[@]}" "$@"
}

"$ipsm" "${job[@]}" --out one
on_hosts --out "$work/three" 2>killed.log &
until [ -s three/.ipsm-resume/2.journal ]; do
    kill -0 $! || { cat killed.log >&2 && echo "the run ended before a rank could be killed" >&2 && exit 1; }
    sleep 0.05
done
for process in $(ip netns pids "${host}3"); do
    [ "$(cat "/proc/$process/comm")" != ipsm-mpi ] || kill -KILL "$process"
done
if wait $! || [ -e three/report.json ]; then
    echo "the run did not notice the lost rank" >&2 && exit 1
fi
echo "a rank was killed, and mpirun failed as it should"

on_hosts --out "$work/three" --resume
for map in one/*.tif; do
    differing=$("$ipsm" calc 'zonal_sum(cover(a != b, isnull(a) != isnull(b)))' a="$map" b="three/${map#one/}" --quiet)
    echo "${map#one/}: $differing cells differ"
    [ "$differing" = 0 ]
done
