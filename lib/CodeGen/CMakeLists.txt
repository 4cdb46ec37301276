stan_add_library(STANCodeGen
  LaunchPrinter.cpp
  LayerUsage.cpp
  Manifest.cpp
  Printer.cpp
  ScalarPrinter.cpp
  SourceWriter.cpp
  Units.cpp
  LINKS STANKernelDialect)
