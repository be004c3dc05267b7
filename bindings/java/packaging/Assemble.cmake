# Run with -P. Gathers all that revenant.jar holds in STAGE, and packs it.
file(REMOVE_RECURSE "${STAGE}")
list(JOIN ASM ":" classpath)
execute_process(COMMAND "${JAVA}" -XX:TieredStopAtLevel=1 -cp "${classpath}"
                        "${CMAKE_CURRENT_LIST_DIR}/Relocate.java" "${STAGE}" "${CLASSES}" ${ASM}
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${JAVA}" -XX:TieredStopAtLevel=1 -cp "${STAGE}"
                        "${CMAKE_CURRENT_LIST_DIR}/TransformStandIns.java" "${STAGE}"
                COMMAND_ERROR_IS_FATAL ANY)

# Any machine with a JVM has the C and C++ libraries; it may not have Abseil.
file(GET_RUNTIME_DEPENDENCIES MODULES "${JNI_LIBRARY}" "${RUNTIME}"
     RESOLVED_DEPENDENCIES_VAR libraries PRE_INCLUDE_REGEXES "^libabsl_" PRE_EXCLUDE_REGEXES ".")
file(MAKE_DIRECTORY "${STAGE}/revenant/native")
foreach(library IN ITEMS "${JNI_LIBRARY}" "${RUNTIME}" ${libraries})
  cmake_path(GET library FILENAME name)
  file(COPY_FILE "${library}" "${STAGE}/revenant/native/${name}")
  file(APPEND "${STAGE}/revenant/native/index" "${name}\n")
endforeach()

configure_file("${POM}" "${STAGE}/META-INF/maven/revenant/revenant/pom.xml" COPYONLY)
foreach(notice IN LISTS NOTICES)
  cmake_path(GET notice PARENT_PATH folder)
  cmake_path(GET folder FILENAME package)
  configure_file("${notice}" "${STAGE}/META-INF/licenses/${package}" COPYONLY)
endforeach()

execute_process(COMMAND "${JAR_TOOL}" --create --file "${JAR}" --manifest "${MANIFEST}"
                        -C "${STAGE}" . COMMAND_ERROR_IS_FATAL ANY)
