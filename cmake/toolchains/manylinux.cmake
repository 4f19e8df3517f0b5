# For any Linux with glibc 2.28, from the conda-forge environments that ./dev wheel makes.
cmake_path(SET conda NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build/conda)
set(CMAKE_CXX_COMPILER ${conda}/tools/bin/g++)
set(CMAKE_MAKE_PROGRAM ${conda}/tools/bin/ninja CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH ${conda}/tools)

# Such a system may have the C++ run-time libraries of GCC 7. A linker script of their name takes
# from those what they have, and only the rest from this compiler's archives. So a process still
# has one run-time library, as exceptions and streams need.
set(oldest ${conda}/oldest/lib)
file(CONFIGURE OUTPUT ${conda}/scripts/libstdc++.so
     CONTENT "INPUT(${oldest}/libstdc++.so.6 -l:libstdc++.a)")
file(CONFIGURE OUTPUT ${conda}/scripts/libgcc_s.so CONTENT "INPUT(${oldest}/libgcc_s.so.1 -lgcc)")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-L${conda}/scripts -Wl,--exclude-libs,ALL")
endforeach()
# conda-forge's libfmt.so needs a newer one.
set(CMAKE_CXX_FLAGS_INIT -DFMT_HEADER_ONLY)
