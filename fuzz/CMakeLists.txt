# Under the `fuzz` preset these link. Under the others they get their flags for the linter.
foreach(name affine_map expression npy table)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE tilery_archive)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(fuzz_expression PRIVATE tilery_language)
