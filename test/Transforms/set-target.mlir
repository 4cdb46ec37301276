// --stan-set-target records the processor that later passes plan for.

stan.model "m" {
  %x = stan.input {shape = [4]}
  stan.output %x
}

// With no device there is a copy for each, and running it again adds none.
// RUN: stan-opt %s --stan-set-target --stan-set-target | FileCheck %s --check-prefix=BOTH
// BOTH:     stan.model "m" {{.*}}backend = cuda, precision = bf16
// BOTH:     stan.model "m" {{.*}}backend = cpu, precision = fp32
// BOTH-NOT: stan.model

// RUN: stan-opt %s --stan-set-target="device=cuda precision=fp32 multiprocessors=7 shared-bytes=65536 libraries" \
// RUN:   | FileCheck %s --check-prefix=GIVEN
// GIVEN:     #stan.target<backend = cuda, precision = fp32, units = 7, shared_bytes = 65536, libraries = true>
// GIVEN-NOT: stan.model

// RUN: not stan-opt %s --stan-set-target=device=tpu 2>&1 | FileCheck %s --check-prefix=DEVICE
// DEVICE: error: there is no device 'tpu'

// RUN: stan-opt %s --stan-set-target="device=cpu precision=bf16" | FileCheck %s --check-prefix=BF16
// BF16: backend = cpu, precision = bf16

// RUN: not stan-opt %s --stan-set-target=shared-bytes=1024 2>&1 | FileCheck %s --check-prefix=SMALL
// SMALL: error: a target needs a unit and 48 KB of shared memory
