#!/usr/bin/env bash
# Runs stan-check on many nets, $JOBS at a time. A model file is checked with
# every choice of precision, algorithm and guard, and a seed with one of them.
#
#   sweep.sh STAN_CHECK cpu|cuda (MODEL | SEED | --FLAG_OF_STAN_CHECK=VALUE)...
#
# The GPU suite, which needs only stan-check, stan, nvcc and this folder:
#
#   test/EndToEnd/sweep.sh build/bin/stan-check cuda test/EndToEnd/nets/* {1..60}

set -euo pipefail
check=("$1" "--device=$2")
if [[ $2 == cuda ]]; then
  choices=(--precision={fp32,bf16}\ --algorithm={auto,direct,tiled,resident,library,winograd2}
    --precision=bf16\ --algorithm={wgmma,sliced})
else
  choices=(--algorithm={auto,direct,winograd2,winograd4} --precision=bf16)
fi
variants=()
guards=(last lite counter corr random)
for choice in "${choices[@]}"; do
  variants+=("$choice")
  for lowering in warp tile select; do
    variants+=("$choice --memoize=${guards[${#variants[@]} % 5]} --memo-lowering=$lowering")
  done
done

runs=()
seed_count=0
for argument in "${@:3}"; do
  if [[ $argument == --* ]]; then
    check+=("$argument")
  elif [[ $argument =~ ^[0-9]+$ ]]; then
    seed_count=$((seed_count + 1))
    # 11 shares no factor with the number of variants, so seeds visit them all.
    runs+=("$argument" "${variants[10#$argument * 11 % ${#variants[@]}]}")
  else
    for variant in "${variants[@]}"; do runs+=("$argument" "$variant"); done
  fi
done

# Its arguments are the command, then a net and its flags in one word. A random
# net may be too sensitive to judge, and is then listed; a model file must not be.
unjudged_list=$(mktemp)
trap 'rm "$unjudged_list"' EXIT
export unjudged_list
run_one() {
  local net=${*: -2:1} flags output status=0
  read -ra flags <<<"${*: -1}"
  output=$("${@:1:$#-2}" "$net" "${flags[@]}" 2>&1) || status=$?
  echo "$net ${flags[*]}: $output"
  if [[ $status == 77 && ! -f $net ]]; then
    echo "$net" >>"$unjudged_list"
  else
    [[ $status == 0 ]]
  fi
}
export -f run_one

printf '%s\0' "${runs[@]}" |
  xargs --null --max-args=2 --max-procs="${JOBS:-$(nproc)}" \
    bash -c 'run_one "$@"' sweep "${check[@]}"
unjudged_count=$(wc -l <"$unjudged_list")
unjudged_limit=$((seed_count / 20))
echo "$((${#runs[@]} / 2 - unjudged_count)) checks passed;" \
  "$unjudged_count of $seed_count seeds were not judged, and the limit is $unjudged_limit."
((unjudged_count <= unjudged_limit))
