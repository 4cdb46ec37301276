set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name STAN)
add_public_tablegen_target(STANPassesIncGen)
