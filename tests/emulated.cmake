# What runs under QEMU, which is about 30 times slower: the tests that most depend on the processor.
# QEMU ignores limits on memory, and fails where the child of a fork starts threads.
set(unfit *Fork*:*OutOfMemory*:Huge*:*/Huge*:*/cuda)
set(environment TILERY_TEST_EMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}
                TILERY_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)

function(add_emulated folder)
  list(JOIN ARGN : filter)
  add_test(NAME emulated.${folder} COMMAND test_${folder} --gtest_brief=1 --gtest_filter=${filter}-${unfit})
  set_tests_properties(emulated.${folder} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

add_emulated(cases FusionCases.* SizeCases.* ViewCases.* ReductionSweep.Rank2* RandomChains.Large*)
add_emulated(ops Accuracy.* Casts.* ComplexFunctions.* Elementwise.* Print.* Reducers.* Scans.* TileMap.*)
add_emulated(linalg Eigh.* MatrixFunctions.* SmallFactors.*)
foreach(folder cpu io kernel runtime scalar)
  add_emulated(${folder} *)
endforeach()

set(modules convolution fft random scatter sorting special)
list(TRANSFORM modules REPLACE ".+" "tests/python/test_\\0.py")
# Python cannot start the command there, and SciPy's betainc for ARM is less accurate than the bound.
add_test(NAME emulated.python COMMAND ${Python_EXECUTABLE} -m pytest --quiet ${modules}
         -k "not (fork or command or test_betainc[cpu])" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(emulated.python PROPERTIES COST 1000
                     ENVIRONMENT "${environment};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
