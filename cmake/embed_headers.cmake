# A script: writes the kernel headers under INCLUDE_DIR to OUTPUT as {name, text} initialisers.
file(GLOB names RELATIVE ${INCLUDE_DIR} ${INCLUDE_DIR}/tilery/kernel/*.h)
set(entries "")
foreach(name IN LISTS names)
  file(READ ${INCLUDE_DIR}/${name} text)
  string(APPEND entries "{\"${name}\", R\"tilery(${text})tilery\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
