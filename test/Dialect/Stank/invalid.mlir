// What the verifier keeps a pass from building.

// RUN: stan-opt %s --split-input-file --verify-diagnostics

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  // expected-error @below {{must be one of prepare, train}}
  stank.step "test" {
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  // expected-error @below {{cannot be in a 'stank.program'}}
  %0 = arith.constant 0 : i32
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
!matrix = !stank.buffer<arena, f32, <4x4>>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    %a = stank.buffer "a" : !matrix
    stank.launch {
      stank.map "writer" <4> attributes {summary = ""} {
      ^bb0(%i: i32):
        %v = stank.load %a[%i, %i] : !matrix
        stank.store %v, %a[%i, %i] : !matrix
      }
      // expected-error @below {{uses a buffer that a stage beside it writes}}
      stank.map "reader" <4> attributes {summary = ""} {
      ^bb0(%i: i32):
        %v = stank.load %a[%i, %i] : !matrix
      }
    }
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
!matrix = !stank.buffer<arena, f32, <4x4>>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    %a = stank.buffer "a" : !matrix
    // expected-error @below {{needs a region of type '(i32, i32) -> ()'}}
    stank.map "m" <4x4> attributes {summary = ""} {
    ^bb0(%i: i32):
      %v = stank.load %a[%i, %i] : !matrix
    }
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
!matrix = !stank.buffer<arena, f32, <4x4>>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    %a = stank.buffer "a" : !matrix
    stank.map "m" <4> attributes {summary = ""} {
    ^bb0(%i: i32):
      // expected-error @below {{needs one index for each dimension}}
      %v = stank.load %a[%i] : !matrix
    }
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    stank.map "m" <4> attributes {summary = ""} {
    ^bb0(%i: i32):
      // expected-error @below {{needs an initial value for each result}}
      %v = stank.loop 3 from %i : (i32) -> f32 {
      ^bb0(%j: i32):
      }
    }
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
!matrix = !stank.buffer<arena, f32, <4x4>>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    %a = stank.buffer "a" : !matrix
    // expected-error @below {{needs a team that divides a warp}}
    stank.reduce "r" <sum> <4> over <4> attributes {summary = "", team = 3} term {
    ^bb0(%i: i32, %j: i32):
      %v = stank.load %a[%i, %i] : !matrix
      stank.yield %v : f32
    } epilogue {
    ^bb0(%v: f32, %i: i32):
    }
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
!matrix = !stank.buffer<arena, f32, <4x4>>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    %a = stank.buffer "a" : !matrix
    // expected-error @below {{can skip or rank only if it sums along lanes}}
    stank.reduce "r" <sum> <4> over <4> attributes {summary = ""} term {
    ^bb0(%i: i32, %j: i32):
      %v = stank.load %a[%i, %i] : !matrix
      stank.yield %v : f32
    } epilogue {
    ^bb0(%v: f32, %i: i32):
    } skip {
    ^bb0(%i: i32):
    }
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
!matrix = !stank.buffer<arena, f32, <4x4>>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    %a = stank.buffer "a" : !matrix
    // expected-error @below {{has no template for 'cublas'}}
    stank.product "p" <forward> %a, %a -> <4x4> {algorithm = #stan.algorithm<cublas>, summary = ""}
        : !matrix, !matrix {
    ^bb0(%v: f32, %i: i32, %j: i32):
    }
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
!matrix = !stank.buffer<arena, f32, <4x4>>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    %a = stank.buffer "a" : !matrix
    // expected-error @below {{needs the shapes of a convolution or a dense layer}}
    stank.product "p" <forward> %a, %a -> <4x5> {algorithm = #stan.algorithm<blocked>, summary = ""}
        : !matrix, !matrix {
    ^bb0(%v: f32, %i: i32, %j: i32):
    }
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
!matrix = !stank.buffer<arena, f32, <4x4>>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    %a = stank.buffer "a" : !matrix
    // expected-error @below {{needs a library, and the shapes of a layer}}
    stank.call "c" <forward> %a, %a -> %a {algorithm = #stan.algorithm<blocked>, summary = ""}
        : !matrix, !matrix -> !matrix
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    // expected-error @below {{a buffer holds f32, bf16, i32 or i8}}
    %b = stank.buffer "b" : !stank.buffer<arena, f64, <4>>
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    // expected-error @below {{this space needs a first dimension for the sample}}
    %b = stank.buffer "b" : !stank.buffer<shared, f32, <4, lanes 0, pitch 8>>
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    // expected-error @below {{the lanes must be a dimension that fits the pitch}}
    // expected-error @below {{failed to parse}}
    %b = stank.buffer "b" : !stank.buffer<arena, f32, <4x20, lanes 1, pitch 16>>
  }
}

// -----

#cpu = #stan.target<backend = cpu, precision = fp32, units = 1, shared_bytes = 65536>
stank.program "p" attributes {target = #cpu, batch_size = 4, details = {}} {
  stank.step "train" {
    // expected-error @below {{a domain's sizes must be positive}}
    // expected-error @below {{failed to parse}}
    %b = stank.buffer "b" : !stank.buffer<arena, f32, <4x0>>
  }
}

// -----

#gpu = #stan.target<backend = cuda, precision = bf16, units = 1, shared_bytes = 65536>
stank.program "p" attributes {target = #gpu, batch_size = 4, details = {}} {
  %w = stank.buffer "w" : !stank.buffer<state, f32, <16x8>>
  stank.step "train" {
    stank.repeat attributes {blocks = 2, shared_bytes = 256} {
      %held = stank.buffer "w" : !stank.buffer<held, bf16, <16x8>>
      // expected-error @below {{needs a 'held' buffer like its source}}
      stank.hold %w in %held {first_block = 0} : <state, f32, <16x8>> in <held, bf16, <16x8>>
    }
  }
}

// -----

#gpu = #stan.target<backend = cuda, precision = bf16, units = 1, shared_bytes = 65536>
stank.program "p" attributes {target = #gpu, batch_size = 4, details = {}} {
  stank.step "train" {
    // expected-error @below {{needs terms, lanes and a store for its tally}}
    stank.map "m" <4x8, lanes 1, pitch 8> attributes {summary = ""} {
    ^bb0(%n: i32, %c: i32):
    } tally {
    ^bb0(%sum: f32, %part: i32, %lane: i32):
    }
  }
}
