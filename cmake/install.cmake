include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tilery)

install(TARGETS tilery_kernel tilery_kernel_cpu EXPORT tilery
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# No dependency shows through, so the exported targets are the whole package.
install(EXPORT tilery NAMESPACE tilery:: FILE tileryConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(tileryConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tileryConfigVersion.cmake DESTINATION ${package_dir})

if(TILERY_KERNEL_ONLY)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tilery/kernel
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tilery)
  return()
endif()

install(TARGETS tilery EXPORT tilery INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tilery TYPE INCLUDE)

file(RELATIVE_PATH library_from_cli ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET tilery_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${library_from_cli})
install(TARGETS tilery_cli)
if(TARGET tilery_mpi)
  install(TARGETS tilery_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
