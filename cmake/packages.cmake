# CPack's Debian package and archive of the library, its headers and the command.
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
# The code of these is compiled in.
foreach(package llvm-19-dev libcli11-dev)
  install(FILES /usr/share/doc/${package}/copyright RENAME ${package}.txt TYPE DOC OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The Tilery project")
set(CPACK_PACKAGE_DESCRIPTION "A C++20 tensor library, with a command line.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded at run time, where no scan finds it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0)
include(CPack)
