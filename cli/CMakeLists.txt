file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tilery_cli ${sources})
target_link_libraries(tilery_cli PRIVATE tilery CLI11::CLI11 fmt::fmt)
# The command only builds expressions, and compiles much sooner at this level.
target_compile_options(tilery_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(tilery_cli PROPERTIES OUTPUT_NAME tilery)
