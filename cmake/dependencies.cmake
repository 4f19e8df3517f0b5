# The CUDA driver, NVIDIA's libraries and OpenBLAS are loaded at run time, so none is looked for.
function(tilery_is_llvm_19 result program)
  execute_process(COMMAND ${program} --version OUTPUT_VARIABLE version)
  if(NOT version MATCHES "^19\\.")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  # With the compiler of a conda environment, that one's libraries come before the system's.
  cmake_path(SET conda_prefix "$ENV{CONDA_PREFIX}")
  cmake_path(IS_PREFIX conda_prefix ${CMAKE_CXX_COMPILER} is_condas)
  if(conda_prefix AND is_condas)
    list(APPEND CMAKE_PREFIX_PATH ${conda_prefix})
  endif()
  find_package(fmt 9 QUIET)
  find_package(CLI11 QUIET)
  find_library(TILERY_SLEEF sleef)
  find_library(TILERY_HIGHWAY hwy)
  find_library(TILERY_VQSORT hwy_contrib)
  find_library(TILERY_XXHASH xxhash)
  find_library(TILERY_LIBZIP zip)
  find_library(TILERY_ZLIB z)
  find_library(TILERY_ZSTD zstd)
  # LLVM's own CMake package would also demand the headers of terminfo, libxml2, libedit and curl.
  find_program(TILERY_LLVM_CONFIG NAMES llvm-config-19 llvm-config NAMES_PER_DIR
               VALIDATOR tilery_is_llvm_19)
endif()

function(tilery_llvm_config result)
  execute_process(COMMAND ${TILERY_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE words
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(words UNIX_COMMAND "${words}")
  set(${result} ${words} PARENT_SCOPE)
endfunction()
if(TILERY_LLVM_CONFIG)
  # llvm-config comes with the tools, which can be installed without the archives.
  tilery_llvm_config(llvm_folder --libdir)
  find_library(TILERY_LLVM_ARCHIVE libLLVMCore.a PATHS ${llvm_folder} NO_DEFAULT_PATH)
endif()

# Each is a Debian package, and the variable that says whether it was found.
set(needs
  g++=CMAKE_CXX_COMPILER llvm-19-dev=TILERY_LLVM_ARCHIVE libfmt-dev=fmt_FOUND
  libcli11-dev=CLI11_FOUND libsleef-dev=TILERY_SLEEF
  libhwy-dev=TILERY_HIGHWAY libxxhash-dev=TILERY_XXHASH zlib1g-dev=TILERY_ZLIB
  libzstd-dev=TILERY_ZSTD libzip-dev=TILERY_LIBZIP)
if(TILERY_BUILD_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  list(APPEND needs python3-dev=Python_FOUND)
endif()
set(missing "")
foreach(need IN LISTS needs)
  string(REGEX MATCH "(.*)=(.*)" need ${need})
  if(NOT ${CMAKE_MATCH_2})
    string(APPEND missing " ${CMAKE_MATCH_1}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "Tilery needs system packages that are missing. On Debian 12, run:\n"
                      "  sudo apt-get install${missing}\n"
                      "Elsewhere, build in the conda-forge environment of environment.yml.\n")
endif()

find_package(Threads REQUIRED)
tilery_llvm_config(llvm_headers --includedir)
tilery_llvm_config(llvm_archives --link-static --libfiles orcjit native passes irreader)

add_library(tilery_dependencies INTERFACE)
target_include_directories(tilery_dependencies SYSTEM INTERFACE ${llvm_headers})
# Of LLVM's system libraries, these archives use only the two compressors.
target_link_libraries(tilery_dependencies INTERFACE
  fmt::fmt ${TILERY_SLEEF} ${TILERY_HIGHWAY} ${TILERY_VQSORT} ${TILERY_LIBZIP}
  ${TILERY_XXHASH} ${llvm_archives} ${TILERY_ZLIB} ${TILERY_ZSTD} Threads::Threads ${CMAKE_DL_LIBS})
