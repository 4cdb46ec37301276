// --stank-schedule puts each launch in the queue where it would finish earliest.

stan.model "m" {
  stan.recipe {batch_size = 16}
  %text = stan.input {shape = [20], tokens = 500}
  %lengths = stan.lengths %text
  %vectors = stan.embedding %text {units = 32}
  %first = stan.lstm %vectors, %lengths {units = 32}
  %second = stan.lstm %first, %lengths {units = 32}
  %h = stan.last_hidden %second
  %logits = stan.dense %h {units = 4}
  stan.output %logits
}

// RUN: stan-opt %s --stan-pipeline="device=cuda" \
// RUN:   | FileCheck %s --check-prefix=ONE --implicit-check-not="queue 1" --implicit-check-not="after ["
// ONE: #stank.placement<queue 0 from 0 to

// Launches that do not need each other overlap, and name what they wait for.
// RUN: stan-opt %s --stan-pipeline="device=cuda streams=2" | FileCheck %s --check-prefix=TWO
// TWO-LABEL: stank.step "train"
// TWO:         #stank.placement<queue 1 after [{{[0-9]+}}] from
// TWO:         #stank.placement<queue 0 after [{{[0-9]+}}] from

// An exchange has a queue of its own, and takes as long as the link needs: here
// two rounds of 1,000 microseconds.
// RUN: stan-opt %s --stan-pipeline="device=cuda ranks=2 link-latency=1000" | FileCheck %s --check-prefix=LINK
// LINK: stank.exchange {{.*}} #stank.placement<queue -1 after [{{[0-9]+}}] from {{[0-9]+}} to 2{{[0-9][0-9][0-9][0-9][0-9][0-9]}}>
// LINK: #stank.placement<queue 0 after [

// RUN: not stan-opt %s --stan-pipeline="device=cuda streams=9" 2>&1 | FileCheck %s --check-prefix=MANY
// MANY: a schedule needs 1 to 8 streams
