#!/usr/bin/env bash
# Writes DIR/train.tsv and DIR/val.tsv from the CMU pronouncing dictionary. Every
# tenth word is held out. A word's further pronunciations are left out, and so
# are the few words with more than 20 letters or phonemes.
#
#   examples/phonemes/prepare.sh DIR [DICTIONARY]
set -euo pipefail

folder=${1:?usage: prepare.sh DIR [DICTIONARY]}
dictionary=${2:-/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict}
if [[ ! -r $dictionary ]]; then
  echo "error: cannot read '$dictionary'; install pocketsphinx-en-us" >&2
  exit 1
fi

mkdir -p "$folder"
FOLDER=$folder awk '$1 !~ /\(/ && length($1) <= 20 && NF <= 21 {
  sub(/ +/, "\t")
  print > (ENVIRON["FOLDER"] (++words % 10 ? "/train.tsv" : "/val.tsv"))
}' "$dictionary"
