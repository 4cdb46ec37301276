#!/usr/bin/env bash
# Prints the error rates of what `stan predict` printed for PAIRS. That of
# phonemes is the edits that would mend all outputs, over the true phonemes.
#
#   stan predict RUN --input PAIRS | examples/phonemes/score.sh PAIRS
set -euo pipefail

paste "${1:?usage: score.sh PAIRS}" - | awk -F '\t' '
function least(a, b) { return a < b ? a : b }
$1 != $3 {
  print "error: line " NR " has no output for \"" $1 "\"" > "/dev/stderr"
  failed = 1
  exit 1
}
{
  n = split($2, truth, " ")
  m = split($4, output, " ")
  for (i = 0; i <= n; ++i)
    for (j = 0; j <= m; ++j)
      edits[i, j] = i * j == 0 ? i + j : \
        least(edits[i - 1, j - 1] + (truth[i] != output[j]),
              least(edits[i - 1, j], edits[i, j - 1]) + 1)
  errors += edits[n, m]
  phonemes += n
  wrong += edits[n, m] > 0
}
END {
  if (!failed)
    printf "%.2f%% of phonemes and %.2f%% of words are wrong\n",
           100 * errors / phonemes, 100 * wrong / NR
}'
