# The command only builds expressions, and compiles much sooner at this level.
add_compile_options($<$<CONFIG:Release>:-O1>)

file(GLOB sources CONFIGURE_DEPENDS language/*.cpp)
add_library(tilery_language OBJECT ${sources})
tilery_compile_by_folder(tilery_language)
target_include_directories(tilery_language PUBLIC .)
target_link_libraries(tilery_language PUBLIC tilery_api)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tilery_cli ${sources})
tilery_compile_by_folder(tilery_cli)
target_link_libraries(tilery_cli PRIVATE tilery tilery_api tilery_language CLI11::CLI11 ${CMAKE_DL_LIBS})
set_target_properties(tilery_cli PROPERTIES OUTPUT_NAME tilery)

# Only this module links MPI, and the command loads it only under a launcher.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX GLOBAL)
if(MPI_FOUND)
  add_library(tilery_mpi MODULE mpi/module.cpp)
  target_link_libraries(tilery_mpi PRIVATE tilery MPI::MPI_CXX)
  add_dependencies(tilery_cli tilery_mpi)
endif()
