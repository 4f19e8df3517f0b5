# The kernel headers, which need nothing else of Tilery.
add_library(tilery_kernel INTERFACE)
add_library(tilery::kernel ALIAS tilery_kernel)
target_compile_features(tilery_kernel INTERFACE cxx_std_20 cuda_std_20)
target_include_directories(tilery_kernel INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

# The libraries go by bare name, so that only those who link this target need Boost.
add_library(tilery_kernel_cpu INTERFACE)
add_library(tilery::kernel_cpu ALIAS tilery_kernel_cpu)
target_link_libraries(tilery_kernel_cpu INTERFACE tilery_kernel boost_context pthread)
# Without this, a large frame could step over the guard page of its fibre's stack into the next one.
target_compile_options(tilery_kernel_cpu INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fstack-clash-protection>)

set_target_properties(tilery_kernel PROPERTIES EXPORT_NAME kernel)
set_target_properties(tilery_kernel_cpu PROPERTIES EXPORT_NAME kernel_cpu)
