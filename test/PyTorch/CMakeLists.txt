function(stan_add_torch_test name script)
  add_test(NAME PyTorch/${name}
           COMMAND "${STAN_TORCH_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/${script}"
                   --stan $<TARGET_FILE:stan>)
  set_tests_properties(PyTorch/${name} PROPERTIES COST 100 TIMEOUT 1800 ENVIRONMENT
    "STAN_CACHE_DIR=${PROJECT_BINARY_DIR}/test/cache;OMP_WAIT_POLICY=passive")
endfunction()

stan_add_torch_test(memoization memoization.py)
stan_add_torch_test(parity main.py)
stan_add_torch_test(recipe recipe.py)
stan_add_torch_test(sequences sequences.py)
stan_add_torch_test(source-models source_models.py)
