set(LLVM_TARGET_DEFINITIONS Ops.td)
mlir_tablegen(Dialect.h.inc -gen-dialect-decls -dialect=stan)
mlir_tablegen(Dialect.cpp.inc -gen-dialect-defs -dialect=stan)
mlir_tablegen(Types.h.inc -gen-typedef-decls -typedefs-dialect=stan)
mlir_tablegen(Types.cpp.inc -gen-typedef-defs -typedefs-dialect=stan)
mlir_tablegen(Ops.h.inc -gen-op-decls)
mlir_tablegen(Ops.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS Attributes.td)
mlir_tablegen(Enums.h.inc -gen-enum-decls)
mlir_tablegen(Enums.cpp.inc -gen-enum-defs)
mlir_tablegen(Attributes.h.inc -gen-attrdef-decls -attrdefs-dialect=stan)
mlir_tablegen(Attributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=stan)

set(LLVM_TARGET_DEFINITIONS Interfaces.td)
mlir_tablegen(Interfaces.h.inc -gen-op-interface-decls)
mlir_tablegen(Interfaces.cpp.inc -gen-op-interface-defs)

add_public_tablegen_target(STANDialectIncGen)
