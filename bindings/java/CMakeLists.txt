# The tests, examples and experiments that need Java ask whether the target revenant_jar exists.
find_package(Java 17 COMPONENTS Development)
if(Java_FOUND)
  file(REAL_PATH "${Java_JAVAC_EXECUTABLE}" javac)
  cmake_path(SET JAVA_HOME NORMALIZE "${javac}/../..")
  find_package(JNI COMPONENTS JVM)
endif()
if(NOT JNI_FOUND)
  message(STATUS "No JDK 17: revenant.jar will not be built")
  return()
endif()
find_package(absl REQUIRED)
include(JavaClasses.cmake)

set(java_dir "${PROJECT_BINARY_DIR}/java")
set(REVENANT_JAR "${java_dir}/revenant.jar" CACHE INTERNAL "")

# Unlike JNI::JNI, this is visible to the examples and experiments.
add_library(revenant_jni_headers INTERFACE)
target_include_directories(revenant_jni_headers SYSTEM INTERFACE "${JAVA_INCLUDE_PATH}"
                                                                 "${JAVA_INCLUDE_PATH2}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.java)
find_jars(asm asm asm-analysis asm-commons asm-tree)
add_java_classes(revenant_java SOURCES ${sources} CLASSPATH ${asm})

add_library(
  revenant_jni MODULE native/cleanups.cpp native/jni_calls.cpp native/jni_watch.cpp
  native/loaded_classes.cpp native/recording.cpp native/references.cpp native/stacks.cpp)
target_include_directories(revenant_jni PRIVATE "${PROJECT_SOURCE_DIR}/include"
                                                "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(revenant_jni PRIVATE revenant revenant_jni_headers absl::btree
                                           ${CMAKE_DL_LIBS})
# Unlike a RUNPATH, an RPATH also serves the libraries that the runtime needs in turn.
target_link_options(revenant_jni PRIVATE LINKER:--as-needed,--disable-new-dtags,-z,defs)
set_target_properties(revenant_jni PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

configure_file(packaging/pom.xml.in "${java_dir}/revenant.pom" @ONLY)
file(GLOB notices /usr/share/doc/libabsl-dev/copyright /usr/share/doc/libasm-java/copyright)
add_custom_command(
  OUTPUT "${REVENANT_JAR}"
  COMMAND "${CMAKE_COMMAND}" "-DJAR=${REVENANT_JAR}" "-DJAR_TOOL=${Java_JAR_EXECUTABLE}"
          "-DSTAGE=${CMAKE_CURRENT_BINARY_DIR}/stage" "-DCLASSES=${revenant_java_CLASSES}"
          "-DJNI_LIBRARY=$<TARGET_FILE:revenant_jni>" "-DRUNTIME=$<TARGET_SONAME_FILE:revenant>"
          "-DPOM=${java_dir}/revenant.pom" "-DNOTICES=${notices}"
          "-DJAVA=${Java_JAVA_EXECUTABLE}" "-DASM=${asm}"
          "-DMANIFEST=${CMAKE_CURRENT_SOURCE_DIR}/packaging/manifest.txt"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/packaging/Assemble.cmake"
  DEPENDS "${revenant_java_CLASSES}.stamp" revenant_jni revenant packaging/Assemble.cmake
          packaging/Relocate.java packaging/TransformStandIns.java packaging/manifest.txt
          "${java_dir}/revenant.pom"
  COMMENT "Packing revenant.jar" VERBATIM)
add_custom_target(revenant_jar ALL DEPENDS "${REVENANT_JAR}")
add_dependencies(revenant_jar revenant_java)

file(GLOB public_sources CONFIGURE_DEPENDS src/revenant/*.java)
add_custom_command(
  OUTPUT "${java_dir}/revenant-javadoc.jar"
  COMMAND "${Java_JAVADOC_EXECUTABLE}" -J-XX:TieredStopAtLevel=1 -quiet -Xdoclint:all -Werror
          -cp "${revenant_java_CLASSES}" -d "${java_dir}/javadoc" ${public_sources}
  COMMAND "${Java_JAR_EXECUTABLE}" --create --file "${java_dir}/revenant-javadoc.jar"
          -C "${java_dir}/javadoc" .
  DEPENDS ${public_sources} revenant_java
  COMMENT "Writing the Javadoc" VERBATIM)
add_custom_target(revenant_javadoc ALL DEPENDS "${java_dir}/revenant-javadoc.jar")

install(FILES "${REVENANT_JAR}" "${java_dir}/revenant.pom" "${java_dir}/revenant-javadoc.jar"
        DESTINATION share/java)
