stan_add_tool(stan-opt stan-opt/stan-opt.cpp LINKS STANTransforms MLIROptLib)
stan_add_tool(stan-translate stan-translate/stan-translate.cpp
              LINKS STANCodeGen MLIRTranslateLib)
add_subdirectory(stan)
