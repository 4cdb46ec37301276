stan_add_library(STANKernelDialect
  Ops.cpp
  Types.cpp
  Work.cpp
  DEPENDS STANKernelDialectIncGen
  LINKS STANDialect MLIRArithDialect MLIRMathDialect)
