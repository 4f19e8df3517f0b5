# A script: writes HEADERS to OUTPUT as {name, text} initialisers, each named as it is included.
set(entries "")
foreach(header IN LISTS HEADERS)
  file(RELATIVE_PATH name ${ROOT} ${header})
  string(REGEX REPLACE "^(include|src)/" "" name ${name})
  file(READ ${header} text)
  string(APPEND entries "{\"${name}\", R\"tilery(${text})tilery\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
