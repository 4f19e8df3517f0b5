# The CUDA driver, NVRTC, cuSOLVER and OpenBLAS are loaded at run time, so none is looked for.
find_package(fmt 9 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
find_library(TILERY_SLEEF sleef REQUIRED)
find_library(TILERY_PTHREADPOOL pthreadpool REQUIRED)
find_library(TILERY_HIGHWAY hwy REQUIRED)
find_library(TILERY_XXHASH xxhash REQUIRED)

# LLVM's own CMake package would also demand the headers of terminfo, libxml2, libedit and curl.
find_program(TILERY_LLVM_CONFIG llvm-config-19 REQUIRED)
function(tilery_llvm_config result)
  execute_process(COMMAND ${TILERY_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE words
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(words UNIX_COMMAND "${words}")
  set(${result} ${words} PARENT_SCOPE)
endfunction()
tilery_llvm_config(llvm_headers --includedir)
tilery_llvm_config(llvm_archives --link-static --libfiles orcjit native passes irreader)

add_library(tilery_dependencies INTERFACE)
target_include_directories(tilery_dependencies SYSTEM INTERFACE ${llvm_headers})
# Of LLVM's system libraries, these archives use only the two compressors.
target_link_libraries(tilery_dependencies INTERFACE
  fmt::fmt ${TILERY_SLEEF} ${TILERY_PTHREADPOOL} ${TILERY_HIGHWAY} ${TILERY_XXHASH}
  ${llvm_archives} z zstd Threads::Threads ${CMAKE_DL_LIBS})
